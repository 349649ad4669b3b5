import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, text

from oakgall.controller.database import schema
from oakgall.controller.database.tables import metadata
from oakgall.model.failure import Fault


@pytest.fixture
def connection(database_options):
    url = (database_options() or ["sqlite://"])[-1]
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def test_the_migrations_give_the_declared_schema(connection):
    schema.migrate(connection)
    assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert MigrationContext.configure(connection).get_current_revision() == schema.HEAD


def test_a_later_release_s_database_is_refused(connection):
    schema.prepare(connection)
    connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Fault, match="9999"):
        schema.prepare(connection)
