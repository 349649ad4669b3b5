"""The baseline: the schema of the releases 0.1.0 and 0.2.0.

There is nothing to run. Every released database is at this revision or a later one, and a new database is created from
`tables.py`. The tests build this schema with `tests/stored/first_schema.py`.
"""

revision = "0001"
down_revision = None


def upgrade() -> None:
    pass
