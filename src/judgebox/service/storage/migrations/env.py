"""Alembic runs this, inside the transaction that `Database.migrate` has begun."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="judgebox_version")
context.run_migrations()
