from contextlib import ExitStack
from itertools import count

import pytest
from hypothesis import settings

from tests.cluster import Cluster
from tests.mariadb import MariaDb
from tests.postgres import Postgres
from tests.workbench import Workbench

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture
def workbench(tmp_path):
    return Workbench(tmp_path)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """The default topology, shared by the tests that neither harm it nor mind other jobs."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def start_cluster(tmp_path):
    """Starts clusters of the test's own; takes the arguments of `Cluster` after the folder."""
    numbers = count(1)
    with ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(
            Cluster(tmp_path / f"cluster{next(numbers)}", *args, **kwargs)
        )


@pytest.fixture(scope="session")
def postgres():
    # Without fsync, databases are made and removed several times faster. That is unsafe only if the machine crashes.
    with Postgres(["fsync=off"]) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDb() as server:
        yield server


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database_options(request):
    """Makes the options of `oakgall up` for a new database, of each kind in turn."""
    if request.param == "sqlite":
        return list
    return lambda: ["--database", request.getfixturevalue("postgres").new_database()]
