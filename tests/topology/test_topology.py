import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oakgall.devices.functions import installed
from oakgall.model.failure import Fault
from oakgall.model.flow import Per, Timeout
from oakgall.topology.tree import load

EXAMPLE = """\
extends: default
devices:
  scanning:
    flows:
      read:
        params: {language: eng}
        stages:
          - {run: recognize, per: 2 pages, with: {language: $language}}
          - {run: add-text, per: 1 document}
    devices:
      near: {function: ocr, slots: 2}
      far: {function: ocr, host: scan-2, labels: [fast]}
flows:
  archive:
    - {run: inspect}
    - {run: convert, per: 1 input}
    - {run: read, when: "pages_without_text > 0", timeout: 20s per page, with: {language: deu}}
    - {name: pdfa, run: export, with: {format: pdfa-2b}}
sources:
  docs: {type: folder, path: ./documents}
intake:
  - {type: folder, path: ./jobs}
callbacks:
  erp: {url: "https://erp.example/hooks/oakgall", secret: "${ERP_SECRET}"}
"""
PROBE = "devices:\n  one: {function: probe}\n"


def loaded(folder, text):
    file = folder / "tree.yaml"
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load(file, installed())


def test_a_file_builds_on_the_default(tmp_path):
    topology = loaded(tmp_path, EXAMPLE)
    devices = {child.path: child for _, child in topology.root.edges()}
    assert {"scanning/near", "scanning/reading/ocr", "press/typesetter"} <= devices.keys()
    assert (devices["scanning/far"].host, devices["scanning/far"].labels) == ("scan-2", {"fast"})
    assert devices["scanning"].flows["read"].stages[0].per == Per(2, "page")
    assert topology.commands["archive"].flow.stages[2].timeouts == (Timeout(0, 20),)
    assert topology.declared.sources["docs"].path == tmp_path / "documents"


def test_null_removes(tmp_path):
    topology = loaded(tmp_path, "extends: default\ndevices: {health: null}\nflows: {probe: ~}")
    assert "probe" not in topology.commands
    assert "health" not in [child.name for child in topology.root.children]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", " \r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n# Büro\n{text}".replace("2 pages", "2  Pages").replace("[fast]", "fast").encode(),
    ],
)
def test_files_as_editors_save_them_mean_the_same(tmp_path, saved):
    clean, other = loaded(tmp_path, EXAMPLE), loaded(tmp_path, saved(EXAMPLE))
    assert other.commands["archive"].flow == clean.commands["archive"].flow
    assert [(child.labels, child.flows) for _, child in other.root.edges()] == [
        (child.labels, child.flows) for _, child in clean.root.edges()
    ]


def test_timeouts_differ_by_media_type(tmp_path):
    stage = "{run: probe, timeout: {default: 1m + 2s per page, image/*: 5s, image/tiff: 500ms}}"
    [stage] = loaded(tmp_path, f"{PROBE}flows: {{p: [{stage}]}}").commands["p"].flow.stages
    assert stage.timeouts == (Timeout(0.5, 0, "image/tiff"), Timeout(5, 0, "image/*"), Timeout(60, 2))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("devices:\n  one:\n    function: probe\n    slot: 2", 4, "Did you mean 'slots'"),
        ("devices:\n  one: {function: orc}", 2, "Did you mean 'ocr'"),
        ("devices:\n  one: {function: probe, slots: 0}", 2, ">= 1"),
        ("devices:\n  one: {slots: 1}", 2, "either 'function' or 'devices'"),
        (PROBE + "  one: {function: ocr}", 3, "twice, first on line 2"),
        (PROBE + "flows:\n  p:\n    - run: probe\n    - run: prob", 6, "No child offers 'prob'. Did you mean 'probe'"),
        (PROBE + "flows:\n  p:\n    - {run: probe, with: {slep: 1}}", 5, "Did you mean 'sleep'"),
        (PROBE + "flows:\n  p:\n    - {run: probe, with: {sleep: long}}", 5, "'sleep' cannot be 'long'"),
        (PROBE + "flows:\n  p:\n    - {run: probe, with: {sleep: $nap}}", 5, "no parameter 'nap'"),
        (PROBE + "flows:\n  p:\n    - {run: probe, when: page_count > 1}", 5, "No earlier stage gives the fact"),
        (PROBE + "flows:\n  p:\n    - {run: probe, per: 2 pages}", 5, "No earlier stage gives the fact"),
        (PROBE + "flows:\n  p:\n    - {run: probe, when: pagecount > 1}", 5, "Did you mean 'page_count'"),
        (PROBE + "flows:\n  p:\n    - {run: probe, when: page_count >}", 5, "not an expression"),
        (PROBE + "flows:\n  p:\n    - {run: probe, when: media_type.__class__}", 5, "cannot be evaluated"),
        (PROBE + "flows:\n  p:\n    - {run: probe, timeout: soon}", 5, "not a length of time"),
        (PROBE + "flows:\n  p:\n    - {run: probe, labels: [fast]}", 5, "has the labels fast"),
        (PROBE + "flows:\n  p:\n    - {run: probe, after: 'nowhere:stamp'}", 5, "no module 'nowhere'"),
        ("devices:\n  a:\n    flows: {f: [{run: review}]}\n    devices: {b: {function: probe}}", 3, "No child offers"),
        (PROBE + "flows:\n  p: {params: {a: [1]}, stages: [{run: probe}]}", 4, "'a' must be a single value"),
        ("extends: tree.yaml", 1, "Cannot extend"),
        ("devices:\n\tone: {}", 2, "indent with spaces"),
    ],
)
def test_a_mistake_is_named_with_file_line_and_remedy(tmp_path, text, line, words):
    with pytest.raises(Fault) as refusal:
        loaded(tmp_path, text)
    assert f"tree.yaml:{line}: " in str(refusal.value)
    assert words in str(refusal.value)


@given(st.data())
def test_any_edit_loads_or_is_refused(tmp_path_factory, data):
    words = EXAMPLE.replace("\n", " \n ").split(" ")
    place = data.draw(st.sampled_from([place for place, word in enumerate(words) if word.strip()]))
    words[place] = data.draw(
        st.sampled_from(["", "[]", "{}", "[[1]],", "{a: b},", "null", "-1,", "''", "$", "*a", "?"])
    )
    try:
        assert loaded(tmp_path_factory.getbasetemp(), " ".join(words).replace(" \n ", "\n")).root.children
    except Fault as fault:
        assert ".yaml:" in fault.failure.message
