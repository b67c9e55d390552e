"""Airflow's side of Spia: DAG builders and the plugin."""
