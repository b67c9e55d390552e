"""Alembic's entry point. `store.database` hands it a connection inside a transaction."""

from alembic import context

from monitoring.store.tables import SCHEMA

context.configure(context.config.attributes["connection"], version_table_schema=SCHEMA)
context.run_migrations()
