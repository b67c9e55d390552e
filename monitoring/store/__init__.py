"""Spia's own tables in Postgres."""
