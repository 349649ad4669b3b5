import pytest

from oakgall.model.failure import Fault
from oakgall.model.paper import A4, Landscape, Margins, PageSetup, Paper, Size
from oakgall.model.values import read_text


def setup(paper="", landscape="", margins=""):
    given = (("paper", Paper, paper), ("landscape", Landscape, landscape), ("margins", Margins, margins))
    return PageSetup.parse(*(read_text(name, text, kind) for name, kind, text in given))


@pytest.mark.parametrize(
    ("given", "own", "expected"),
    [
        ({}, (300, 200), (300, 200)),
        ({"paper": "Letter"}, A4, (612, 792)),
        ({"paper": "letter"}, (300, 200), (792, 612)),
        ({"paper": "letter", "landscape": "no"}, (300, 200), (612, 792)),
        ({"landscape": "True"}, (200, 300), (300, 200)),
        ({"paper": "6x4in"}, A4, (432, 288)),
        ({"paper": "96px x 2.54 cm"}, A4, (72, 72)),
    ],
)
def test_the_document_decides_what_the_caller_leaves_open(given, own, expected):
    assert setup(**given).size(Size(*own)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("margins", "expected"),
    [
        ("0", (0, 0, 0, 0)),
        ("1in, 2 pt", (72, 2, 72, 2)),
        ("1pt 0 3pt", (1, 0, 3, 0)),
        ("1pt,2pt,3pt,4PT", (1, 2, 3, 4)),
    ],
)
def test_margins_are_in_the_order_of_css(margins, expected):
    assert setup(margins=margins).margins == expected


@pytest.mark.parametrize(
    "given",
    [
        {"paper": "a44"},
        {"paper": "0x0mm"},
        {"paper": "10x10"},
        {"margins": "20"},
        {"margins": "11cm"},
        {"landscape": "x"},
    ],
)
def test_an_impossible_page_is_refused(given):
    with pytest.raises(Fault) as raised:
        setup(**given).size(A4)
    assert raised.value.failure.code == "bad-parameter"
