from contextlib import ExitStack
from itertools import count

import pytest

from tests.rig import Rig


@pytest.fixture(scope="module")
def rig(tmp_path_factory, database_options):
    """Shared by a module's tests, once on each database."""
    with Rig(tmp_path_factory.mktemp("rig"), database_options()) as running:
        yield running


@pytest.fixture
def start_rig(tmp_path):
    numbers = count(1)
    with ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(Rig(tmp_path / f"rig{next(numbers)}", *args, **kwargs))
