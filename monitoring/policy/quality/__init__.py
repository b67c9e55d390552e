"""From a log's rows to the health of the service, the model's outputs, its quality and their alarms."""
