"""Postgres and Airflow on this machine, for as long as `spia up` runs."""
