"""Spia's DAGs: one for each monitor file in SPIA_MONITORS, and those that investigate, retrain and release.

Copy this file into any Airflow whose processes have Spia installed and SPIA_DATABASE_URL set.
"""

from monitoring.orchestration.catalog import airflow_dags

globals().update(airflow_dags())
