import pytest

from oakgall.devices.functions import installed
from oakgall.model.failure import Fault
from oakgall.topology.tree import load

SOURCES = """
extends: default
sources:
  docs: {type: folder, path: a, projects: [default, sales]}
  old: {type: folder, path: b}
"""


def section(tmp_path, text):
    (file := tmp_path / "topology.yaml").write_text(f"{SOURCES}renditions: {text}")
    return load(file, installed()).declared.renditions


@pytest.mark.parametrize(
    ("size", "most"), [("1000", 1000), ("500MB", 5 * 10**8), ("1.5 GiB", 3 << 29), ("2g", 2 * 10**9)]
)
def test_sizes_as_people_write_them(tmp_path, size, most):
    assert section(tmp_path, f"{{size: {size}}}").size == most


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{size: plenty}", "is not a size"),
        ("{text-sources: {old: [dosc]}}", "Did you mean 'docs'"),
        ("{text-sources: {docs: [old]}}", "does not serve the project 'sales'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(Fault, match=cause):
        section(tmp_path, text)
