"""A monitor's run: measure the due windows, make them history and respond; or replay them in memory."""
