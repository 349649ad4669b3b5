"""`paper`, `landscape` and `margins` for the files that `compose` converts besides HTML."""

import pytest

from tests.cluster import Cluster
from tests.samples import files as samples
from tests.samples.files import codes, inspected, opened


def composed(workbench, name, content, **params):
    (result,) = workbench.run("compose", [inspected(workbench, name, content)], **params)
    return result


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", b"word " * 500 + b"z" * 500),
        ("a.csv", b"one,two\n1,2\n3,4"),
        ("a.svg", b'<svg xmlns="http://www.w3.org/2000/svg" width="2000" height="90"><text y="40">Words</text></svg>'),
        ("a.png", samples.image("PNG", samples.noise(size=(900, 30)))),
    ],
    ids=["text", "table", "drawing", "image"],
)
def test_everything_is_on_the_paper_and_within_the_margins(workbench, name, content):
    result = composed(workbench, name, content, paper="a5", landscape="true", margins="1in,2in")
    page = opened(workbench, result)[0]
    assert (page.rect[2:], codes(result)) == (pytest.approx((595, 420), abs=1), [])
    drawn = [box for _, box in page.get_bboxlog()]
    assert drawn and all(box in page.rect + (142, 70, -142, -70) for box in drawn)  # noqa: RUF005


def test_landscape_gives_text_longer_lines(workbench):
    page = opened(workbench, composed(workbench, "a.txt", b"x" * 132, landscape="true"))[0]
    assert page.get_text() == "x" * 132 + "\n"


def test_a_pdf_keeps_its_bytes_and_says_so(workbench):
    result = composed(workbench, "a.pdf", content := samples.pdf("Words"), paper="a5")
    assert (workbench.read(result), codes(result)) == (content, ["parameter-ignored"])


def test_each_file_that_cannot_have_a_footer_says_so_once(tmp_path):
    files = {"a.pdf": samples.pdf("Words"), "b.txt": b"Words", "c.docx": samples.docx("Words"), "d.md": b"Words"}
    with Cluster(tmp_path) as cluster:
        findings = cluster.run("convert", *files.items(), footer="Draft")["findings"]
    assert [each["code"] for each in findings] == ["parameter-ignored"] * 3
    assert sorted(each["message"].split("'")[5][0] for each in findings) == ["a", "b", "c"]
