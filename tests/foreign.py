"""The database of another system, as a source or with a queue table."""

from sqlalchemy import NullPool, create_engine, text


class Foreign:
    def __init__(self, url):
        self.url = url
        self.engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)
        sqlite = url.startswith("sqlite")
        self._types = {"blob": "BLOB" if sqlite else "BYTEA", "serial": "INTEGER" if sqlite else "SERIAL"}

    @classmethod
    def of_kind(cls, request, folder):
        """For a fixture whose `params` are `KINDS`."""
        if request.param == "sqlite":
            return cls(f"sqlite:///{folder}/foreign.db")
        return cls(request.getfixturevalue("postgres").new_database())

    def sql(self, statement, *rows):
        """The rows that it gives. `{blob}` and `{serial}` stand for this database's types."""
        with self.engine.begin() as connection:
            result = connection.execute(text(statement.format(**self._types)), list(rows) or None)
            return [tuple(row) for row in result] if result.returns_rows else None


KINDS = ["sqlite", "postgresql"]
