import pytest

from tests.devices.functions.typeset.press import Press


@pytest.fixture
def press(workbench):
    return Press(workbench)
