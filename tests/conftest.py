import pytest

from tests.workbench import Workbench


@pytest.fixture
def workbench(tmp_path):
    return Workbench(tmp_path)
