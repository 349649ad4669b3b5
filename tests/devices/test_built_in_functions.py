"""A built-in function is one file in `devices/functions/`."""

import re
import sys
import textwrap

import pytest

from oakgall.devices import functions
from oakgall.devices.engine.worker import Worker
from oakgall.devices.leaf import _code_checksum
from oakgall.model import function
from oakgall.model.document import Document
from oakgall.model.failure import Fault
from oakgall.model.limits import Limits
from oakgall.storage.store import Store
from tests.manual import examples
from tests.paths import DOCS

EXAMPLE = textwrap.dedent(re.search(r"(?ms)^ +from oakgall.*?^ +FUNCTION = .*?$", function.__doc__)[0])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(functions, "__path__", [str(tmp_path)])
    functions._built_in.cache_clear()
    yield tmp_path
    functions._built_in.cache_clear()
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(f"{functions.__name__}.{module.stem}", None)


def test_the_example_in_the_interface_works_as_one_file(folder):
    (folder / "loud.py").write_text(EXAMPLE)
    worker = Worker(Store(folder, folder), Limits(), {})
    [shout] = functions.find("loud").operations
    [result] = worker.perform(shout, [Document(("1",), "a.txt", worker.keep(b"hello"))], {})
    assert worker.path(result.file).read_bytes() == b"HELLO"


def test_a_file_that_declares_another_name_is_reported(folder):
    (folder / "very_loud.py").write_text(EXAMPLE)
    with pytest.raises(Fault, match=r"very_loud\.py does not declare the function 'very-loud'"):
        functions.find("very-loud")


def test_the_example_in_the_tour_of_the_code_works(folder):
    [(_, code), _] = examples(DOCS / "architecture.md", "python")
    (folder / "wordcount.py").write_text(code)
    worker, [count] = Worker(Store(folder, folder), Limits(), {}), functions.find("wordcount").operations
    document = Document(("1",), "a.txt", worker.keep(b"a few short words"))
    [result] = worker.perform(count, [document.with_facts(media_type="text/plain")], {"min-length": 4})
    assert result.facts["words"] == 2
    [refused] = worker.perform(count, [document], {})
    assert "runs 'inspect'" in refused.failure.remedy


def test_a_function_without_a_survey_gets_another_version_when_its_code_changes(folder):
    (folder / "loud.py").write_text(EXAMPLE)
    before = _code_checksum(functions.find("loud"))
    assert _code_checksum(functions.find("loud")) == before
    (folder / "loud.py").write_text(EXAMPLE.replace("upper", "lower"))
    assert _code_checksum(functions.find("loud")) != before
