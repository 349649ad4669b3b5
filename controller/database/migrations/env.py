"""Alembic's entry point. Revisions are numbered 0001, 0002 and so on, and their files begin with that number."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
