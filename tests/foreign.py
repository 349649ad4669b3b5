"""The database of another system, as a source or with a queue table."""

import pytest
from sqlalchemy import NullPool, create_engine, text

_TYPES = {
    "sqlite": {"blob": "BLOB", "serial": "INTEGER"},
    "postgresql": {"blob": "BYTEA", "serial": "SERIAL"},
    "mariadb": {"blob": "LONGBLOB", "serial": "INTEGER AUTO_INCREMENT"},
}
KINDS = list(_TYPES)


class Foreign:
    def __init__(self, url):
        self.url = url
        options = {"client_encoding": "utf8"} if url.startswith("postgresql") else {}
        self.engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool, **options)
        self.kind = self.engine.dialect.name

    @classmethod
    def of_kind(cls, request, folder):
        """For a fixture whose `params` are `KINDS`."""
        if request.param == "sqlite":
            return cls(f"sqlite:///{folder}/foreign.db")
        return cls(request.getfixturevalue("postgres" if request.param == "postgresql" else "mariadb").new_database())

    def sql(self, statement, *rows):
        """The rows that it gives. `{blob}` and `{serial}` stand for this database's types."""
        with self.engine.begin() as connection:
            if self.kind == "mariadb":  # So that names are quoted alike everywhere.
                connection.exec_driver_sql("SET sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES')")
            result = connection.execute(text(statement.format(**_TYPES[self.kind])), list(rows) or None)
            return [tuple(row) for row in result] if result.returns_rows else None


def only(*kinds):
    """Runs a test whose fixture `dms` is a `Foreign` on these databases alone."""
    return pytest.mark.parametrize("dms", kinds, indirect=True)
