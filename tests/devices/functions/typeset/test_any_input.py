"""Whatever is sent gives a PDF or a failure that blames the input, and what is well-formed loses nothing."""

import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from lxml import etree
from lxml.builder import E

from oakgall.devices.functions.typeset.content import csv_table
from oakgall.model.failure import Fault
from tests.devices.functions.typeset.press import sample, template

quickly = settings(max_examples=settings().max_examples // 3, suppress_health_check=list(HealthCheck))

INVOICES = [sample("invoice").encode(), Path(__file__).with_name("cii.xml").read_bytes()]
ODD_TEXTS = ["", " ", "0", "-", "1e9", "9" * 40, "²", "٣", "20261399", "true", "a/b", "#x", "../", "YQ==", "W" * 99]
MATHML = """mrow mi mn mo mtext mspace mfrac mroot msqrt msub msup msubsup mover munder munderover mmultiscripts
    mprescripts none mfenced mtable mtr mtd mphantom semantics annotation""".split()  # noqa: SIM905
JATS = """front article-meta title-group article-title contrib-group contrib name surname collab aff abstract kwd-group
    body back sec title label p italic sup xref fn fn-group ref-list ref element-citation fig caption graphic list
    list-item table-wrap table thead tr td colspec def-item term disp-formula tex-math alternatives ext-link email code
    boxed-text date year sub-article break unknown""".split()  # noqa: SIM905
ATTRIBUTES = "id rid colspan rowspan colname open separators mathvariant width linethickness list-type ref-type".split()  # noqa: SIM905


def assert_handled(results):
    for result in results:
        assert not result.failure or (result.failure.blame == "input" and result.failure.code != "template-error")


def trees(tags, texts):
    attributes = st.dictionaries(st.sampled_from(ATTRIBUTES), st.sampled_from(["", "a", "b", "2", "bold"]), max_size=2)

    def branch(inner):
        return st.tuples(st.sampled_from(tags), attributes, st.lists(inner, max_size=4))

    return st.lists(branch(st.recursive(st.sampled_from(texts), branch, max_leaves=20)), max_size=4)


def built(tree):
    return tree if isinstance(tree, str) else E(tree[0], tree[1], *map(built, tree[2]))


@given(st.text('ab1,;\t|"\r\n \0\ufeff\x1a'), st.sampled_from(["", "sep=;\n", 'sep="\n', "sep=", "Total,1\n"]))
def test_any_text_is_a_table_or_is_refused(text, beginning):
    try:
        rows = csv_table.read_rows("list", beginning + text)
    except Fault as fault:
        assert fault.failure.code == "malformed-csv"
    else:
        assert len({tuple(row.cells) for row in rows}) == 1


@given(
    st.lists(st.tuples(*[st.text('ab1,;|"\n ü', min_size=1).map(lambda text: f"x{text}x")] * 3)),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["Customers"], []], [["Customers", "", ""], ["Made on Monday", "", ""]]]),
)
@example([("x1x", 'x"x', "x;\n;\nx"), ("x1x", "x;\n;\nx", 'x;"x')], ",", csv.QUOTE_MINIMAL, [])
def test_a_table_is_read_as_it_was_written(records, separator, quoting, titles):
    records = [("Ann", "Weg 1", "Köln"), *records]
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows([*titles, ("Name", "Street", "City"), *records])
    assert [tuple(row.cells.values()) for row in csv_table.read_rows("list", text.getvalue())] == records


@quickly
@given(
    st.recursive(
        st.none() | st.booleans() | st.floats() | st.sampled_from(["", "A", "{{name}}", "{{", "\ud800", "\n\n"]),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["name", "body", "to", "lang", ""]), inner),
        max_leaves=8,
    )
)
def test_any_json_record_is_printed_or_refused(press, value):
    assert_handled(press.all(json.dumps({"letters": [value, {"name": "A", "sender": value, "more": value}]})))
    assert_handled(press.all(json.dumps({"company": "A", "address": value, "footer": value})))


@quickly
@given(st.sampled_from(INVOICES), st.sampled_from(["pdf", "pdfa-3b"]), st.randoms(use_true_random=False))
def test_any_damaged_invoice_is_printed_or_refused(press, source, format, chance):
    root = etree.fromstring(source)
    for element in chance.sample(list(root.iterdescendants(etree.Element)), 4):
        match chance.choice(["rename", "empty", "repeat", "text", "attributes"]):
            case "rename":
                element.tag = "unknown"
            case "empty":
                element.text = None
            case "repeat":
                element.addnext(etree.fromstring(etree.tostring(element, with_tail=False)))
            case "text":
                element.text = chance.choice(ODD_TEXTS)
            case "attributes":
                element.attrib.update(dict.fromkeys(element.attrib, chance.choice(ODD_TEXTS)))
    assert_handled(press.all(etree.tostring(root), format=format))


@quickly
@given(trees(JATS, ["word", " ", "墨\n水", "\\frac{"]))
def test_any_article_is_printed_or_refused(press, parts):
    assert_handled(press.all(etree.tostring(E.article(*map(built, parts)))))


@quickly
@given(trees(MATHML, ["x", "12", "(", ")", "|", "^", "¯", "⏞", "\u0301", "\u2062", "lim", "'"]))
def test_any_formula_is_printed_or_refused(press, parts):
    assert_handled(press.all(etree.tostring(E.article(E.body(E.p(E.math(*map(built, parts))))))))


@pytest.mark.parametrize("depth", [30, 70, 200, 1500])
def test_deeply_nested_content_is_printed_or_refused(press, depth):
    for root, tag in (("letter", "name"), ("article", "sec"), ("article", "italic")):
        assert_handled(press.all(f"<{root}>{f'<{tag}>' * depth}A{f'</{tag}>' * depth}</{root}>"))
    assert_handled(press.all('{"name": ' * depth + '"A"' + "}" * depth))


@quickly
@given(
    st.lists(
        st.builds(
            "{} = {}".format,
            st.sampled_from(["root", "syntax", "xsd", "xslt", "reader", "records", "needs", "other"]),
            st.sampled_from(['"note"', '"csv"', '""', '"tree"', '"."', '"main.typ"', r'"\u0000"', '["a"]', "1", "["]),
        ),
        max_size=3,
    )
)
def test_any_manifest_is_accepted_or_refused(workbench, lines):
    archive = template("", "\n".join(["[[accepts]]", *lines]), {"sample.xml": "<note/>"})
    assert_handled(workbench.run("typeset-sample", [workbench.document("mine.zip", archive)]))


@quickly
@given(st.lists(st.tuples(st.integers(1, 400), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damaged_zip_is_read_or_refused(press, workbench, changes):
    archive = bytearray(template("", files={"sample.xml": "<note/>"}))
    for place, byte in changes:
        archive[-place % len(archive)] = byte
    assert_handled(workbench.run("typeset-sample", [workbench.document("mine.zip", bytes(archive))]))
    assert_handled(press.all("name\nA\n", assets={"images.zip": bytes(archive)}))
