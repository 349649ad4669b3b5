"""The manual's examples work, and its links lead somewhere."""

import re

import pytest
from lxml import etree

from oakgall.controller.doors.command_xml import XSD
from oakgall.devices.functions import installed
from oakgall.topology.tree import load
from tests.manual import examples, run_examples
from tests.paths import DOCS, ROOT

PAGES = [ROOT / "README.md", *sorted((DOCS).glob("*.md"))]


def test_the_first_steps_work_in_order(cluster, tmp_path):
    run_examples("first-steps.md", cluster, tmp_path)
    assert len(list(tmp_path.glob("archive/*.pdf"))) == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_topologies_load_commands_are_valid_and_links_exist(page, tmp_path):
    for _, code in examples(page, "python"):
        if module := re.match(r"# (\w+\.py)", code):
            (tmp_path / module[1]).write_text(code)
    for _, text in examples(page, "yaml"):
        if text.startswith("extends: default"):
            (tmp_path / "example.yaml").write_text(text)
            assert load(tmp_path / "example.yaml", installed()).commands
    for _, text in examples(page, "xml"):
        if text.startswith("<Command>") and "…" not in text:
            command = etree.fromstring(text.replace("<Command>", '<Command xmlns="urn:oakgall:command:1">'))
            etree.XMLSchema(etree.fromstring(XSD)).assertValid(command)
    links = re.findall(r"]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_tour_of_the_code_names_files_that_exist():
    named = re.findall(r"`(\w+/[\w/.]*)`", (DOCS / "architecture.md").read_text())
    assert named and [path for path in named if not (ROOT / path).exists()] == []
