"""Use cases. The command, the DAGs and the dashboard all call these."""
