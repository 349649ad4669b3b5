"""Topology files: what they mean, and how their mistakes are named."""

import codecs
import json
import re

import pytest
import yaml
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
QUEUE = """\
extends: default
sources:
  docs: {type: folder, path: docs, projects: [default, sales]}
  old: {type: sql, url: "sqlite:///old.db", query: "SELECT text FROM texts WHERE id = :key"}
intake:
  - type: queue
    url: sqlite:///dms.db
    table: work
    source: docs
    unclaimed: NULL
    queues: {live: , old: {order: Oldest}}
    params: {width: 99}
    follow-ups: [{of: text, queue: index, values: {by: oak}}]
    status: {table: states, states: {done: 1}}
  - {type: Folder, path: jobs, originals: ~, flow: ocr, params: {priority: 1}, settle: 1s}
"""
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
PROBE = "devices:\n  one: {function: probe}\n"
LABELLED = "devices: {one: {function: probe, labels: a}, two: {function: inspect}}\n"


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


def test_null_removes_an_inherited_entry(tmp_path):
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


def test_null_is_no_value_and_choices_are_in_any_case(tmp_path):
    queue, folder = loaded(tmp_path, QUEUE).declared.intake
    assert (queue.unclaimed, folder.originals) == (None, None)
    assert [each.order for each in queue.queues.values()] == ["newest", "oldest"]


def test_a_heading_with_nothing_below_it_changes_nothing(tmp_path):
    assert "probe" in loaded(tmp_path, "extends: default\ndevices:\nflows:\n#  mine: [{run: probe}]").commands


def test_sizes_and_booleans_are_read_as_people_write_them(tmp_path):
    text = "extends: default\nlimits: {file-bytes: 1 GiB, pages: 9}\nrenditions: {size: 500MB, cache: no}"
    declared = loaded(tmp_path, text).declared
    assert (declared.limits.file_bytes, declared.limits.pages) == (1 << 30, 9)
    assert (declared.renditions.size, declared.renditions.cache) == (5 * 10**8, False)


@pytest.mark.parametrize("value", ["/srv/documents", "documents"])
def test_a_path_may_come_from_the_environment(tmp_path, monkeypatch, value):
    monkeypatch.setenv("DOCS", value)
    topology = loaded(tmp_path, "extends: default\nsources: {docs: {type: folder, path: '${DOCS}/2024'}}")
    assert topology.declared.sources["docs"].path == tmp_path / value / "2024"


def test_merge_keys_follow_yaml(tmp_path):
    devices = "a: &a {function: probe, slots: 3}, b: &b {function: ocr, labels: x}, c: {<<: [*a, *b], slots: 5}"
    *_, merged = loaded(tmp_path, "extends: default\ndevices: {" + devices + "}").root.children
    assert (merged.function.name, merged.labels, merged.slots) == ("probe", {"x"}, 5)


def test_aliases_that_multiply_are_refused(tmp_path):
    with pytest.raises(Fault, match="more than 100 levels or 100,000 values"):
        loaded(tmp_path, ALIAS_BOMB)


def test_timeouts_differ_by_media_type(tmp_path):
    stage = "{run: probe, timeout: {default: 1m + 2s per page, image/*: 5s, image/tiff: 500ms}}"
    [stage] = loaded(tmp_path, f"{PROBE}flows: {{p: [{stage}]}}").commands["p"].flow.stages
    assert stage.timeouts == (Timeout(0.5, 0, "image/tiff"), Timeout(5, 0, "image/*"), Timeout(60, 2))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("devices:\n  one:\n    function: probe\n    slot: 2", 4, "Did you mean 'slots'"),
        ("devices:\n  one: {function: orc}", 2, "Did you mean 'ocr'"),
        ("devices:\n  one: {function: probe, slots: 0}", 2, "a whole number of at least 1"),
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
        (PROBE + "flows:\n  p:\n    - {run: probe, timeout: {pdf: 5s}}", 5, "not a media type"),
        (PROBE + "flows:\n  p:\n    - {run: probe, timeout: 0}", 5, "every task would fail"),
        ("extends: default\nintake: [{type: folder, path: .}]", 2, "taken as inputs and removed"),
        ("extends: default\nintake: {type: folder, path: a, flow: orc}", 2, "Did you mean 'ocr'"),
        ("extends: default\nintake: [{type: folder, path: ~nobody-here/a}]", 2, "is not a path"),
        ("extends: default\nrenditions: {size: plenty}", 2, "is not a size"),
        ("extends: default\n---\nflows: {}", 2, "expected a single document"),
        (QUEUE.replace("priority: 1", "priority: high"), 15, "'priority' cannot be 'high'"),
        (QUEUE + "renditions: {text-sources: {old: [dosc]}}", 16, "Did you mean 'docs'"),
        (QUEUE + "renditions: {text-sources: {docs: [old]}}", 16, "does not serve the project 'sales'"),
        (PROBE + "flows:\n  p:\n    - {run: review, after: 'json:loads'}", 5, "a hook runs only in an engine"),
        (PROBE + "flows:\n  p:\n    - {run: forget, before: 'json:loads'}", 5, "a hook runs only in an engine"),
        (PROBE + "flows:\n  p:\n    - {run: probe, fallback: review, after: 'json:loads'}", 5, "only in an engine"),
        (PROBE + "flows:\n  p:\n    - {run: review, timeout: 1d}", 5, "'timeout' has no effect"),
        (PROBE + "flows:\n  p:\n    - {run: probe, fallback: forget}", 5, "cannot be a fallback"),
        (LABELLED + "flows: {p: [{run: probe, labels: a, fallback: inspect}]}", 2, "offers 'inspect' has the labels"),
        ("extends: default\nretention: 9999999d", 2, "at most 1000000d"),
        (PROBE + "flows:\n  p:\n    - {run: probe, timeout: 9999999d per page}", 5, "too long a time"),
        ("extends: default\nsilence: 0", 2, "from 1ms to 10d"),
        ("extends: default\nsilence: 13d", 2, "from 1ms to 10d"),
        ("extends: default\nsources: {a: {type: http, url: 'http://a/{key}', timeout: 30d}}", 2, "from 1ms to 10d"),
        ("extends: default\nlimits: {pages: -1}", 2, "cannot be negative"),
        ("extends: default\nhosts: {main: {address: 'a:1, b'}}", 2, "'b' is not an address"),
        ("extends: default\ncallbacks: {a: {url: erp.example/hook, secret: whsec_YWJj}}", 2, "no valid 'url'"),
        ("extends: default\ncallbacks: {a: {url: 'http://a/', secret: whsec_}}", 2, "no valid secret"),
        ("extends: default\nintake: [{type: folder, path: a}, {type: folder, path: a, name: b}]", 2, "Two intakes"),
        ("extends: default\nintake: [{type: folder, path: a, marker: b/c}]", 2, "the name of a file"),
        (QUEUE.replace("priority: 1", "deliver: docs"), 15, "has no target 'docs'"),
        (QUEUE.replace("priority: 1", "project: sales"), 15, "only in its project"),
        (QUEUE.replace("priority: 1", "filename: '{nmae}'"), 15, "unknown placeholder"),
        ("extends: tree.yaml", 1, "Cannot extend"),
        ("devices:\n\tone: {}", 2, "indent with spaces"),
    ],
)
def test_a_mistake_is_named_with_file_line_and_remedy(tmp_path, text, line, words):
    with pytest.raises(Fault) as refusal:
        loaded(tmp_path, text)
    assert f"tree.yaml:{line}: " in str(refusal.value)
    assert words in str(refusal.value)


def assert_loads_or_names_a_line(folder, text):
    try:
        assert loaded(folder, text).commands
    except Fault as fault:
        assert re.search(r"\.yaml:\d+: ", fault.failure.message)


@given(st.sampled_from([EXAMPLE, QUEUE]), st.data())
def test_any_edit_of_the_text_loads_or_is_refused(tmp_path_factory, text, data):
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 8))
    marks = st.sampled_from([*"{}[]:,?$*&!|>'\"#\n\t\0 ", "<<: ", "- ", "!!set ", "*a ", "&a "])
    insertion = "".join(data.draw(st.lists(marks, max_size=3)))
    assert_loads_or_names_a_line(tmp_path_factory.getbasetemp(), text[:start] + insertion + text[end:])


def places(tree):
    """Each mapping or list in it, with each of its keys."""
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places(tree[key])


WORDS = st.sampled_from(
    ["", "\0", "~x/", "$", "a" * 300, "-" * 9999 + "1", "9**9**9", "run", "type", "folder", "probe"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)


@given(st.sampled_from([EXAMPLE, QUEUE]), VALUES, st.data())
def test_any_value_in_any_place_loads_or_is_refused(tmp_path_factory, text, value, data):
    tree = yaml.safe_load(text)
    parent, key = data.draw(st.sampled_from(list(places(tree))))
    parent[key] = value
    assert_loads_or_names_a_line(tmp_path_factory.getbasetemp(), json.dumps(tree))


def test_stages_name_the_parameter_that_holds_their_languages():
    commands = load(None, installed()).commands
    stages = [stage for flow in ("ocr", "text") for stage in commands[flow].flow.stages]
    assert [(stage.run, stage.language_parameter) for stage in stages if stage.language_parameter] == [
        ("read", "language"),
        ("recognize", "language"),
    ]
