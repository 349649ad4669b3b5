"""The comparison of a source's text with the text on the pages."""

import random
import string
import textwrap

import pytest

from oakgall.devices.formats.text_check import STYLE_TOLERANCE, check_text
from oakgall.model.failure import Fault

HEADER = "Supply contract between the Harbour Board and Quillfeather Joinery, who have signed below"


def paragraphs(count):
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 12))) for _ in range(3000)]
    words += 40 * ["do", "not", "ship", "before", "the", "deposit", "has", "arrived"]
    return [" ".join(chance.choices(words, k=60)) for _ in range(count)]


def laid_out(texts):
    """Lines that break anywhere with a hyphen, in lettered paragraphs, on pages with a header and a number."""
    lines = []
    for number, text in enumerate(texts):
        lines.append(f"({string.ascii_lowercase[number % 26]})")
        lines += [f"{text[start : start + 70]}-" for start in range(0, len(text), 70)]
    pages = (lines[start : start + 40] for start in range(0, len(lines), 40))
    return "\n".join("\n".join([HEADER, *page, f"Page {number}"]) for number, page in enumerate(pages, 1))


def messages(expected, shown):
    return [finding.message for finding in check_text(expected, shown, "a", STYLE_TOLERANCE)]


def test_a_long_document_with_hyphens_and_repeated_headers_is_complete():
    texts = paragraphs(1500)
    assert messages("\n".join([HEADER, *texts]), laid_out(texts)) == []


@pytest.mark.parametrize("lost", ["Do not ship before the deposit has arrived.", "Pay 4711 at once", "请勿提前发货。"])
def test_one_sentence_lost_from_a_long_document_is_noticed(lost):
    texts = paragraphs(1500)
    (message,) = messages("\n".join([HEADER, *texts[:700], lost, *texts[700:]]), laid_out(texts))
    assert message.split("'")[3] in lost


def test_the_end_of_one_cell_lost_from_a_big_sheet_is_quoted():
    cells = [f"Item {number} in stock" for number in range(20_000)]
    (message,) = messages("\n".join([*cells, "Item held until Friday"]), " ".join([*cells, "Item"]))
    assert "'held until Friday'" in message


@pytest.mark.parametrize(
    ("expected", "shown"),
    [
        ("office affluent", "o\ufb03ce a\ufb04uent"),
        ("Straße ılık οδός", "STRASSE ILIK ΟΔΟΣ"),
        ("Donau\u00addampf\u00adschiff", "Donau-\ndampfschiff"),
        ("Spaced heading", "S p a c e d  h e a d i n g"),
        ("Left cell\nRight cell", "Left cellRight cell"),
        ("H ello wor ld", "Hel-\nlo world"),
        ("Once upon a time", "nce upon a time\nO"),
        ("contract signed", "contract12 signed"),
        ("שלום עולם ٢٠٢١ سلام", "םלוע םולש ١٢٠٢ \ufeb3\ufefc\ufee1"),
        ("Donaudampfschifffahrt", "\n".join(textwrap.wrap("Donaudampfschifffahrt", 3))),
        ("Tất cả mọi người", "T t c m i ng\ni\nấ\nả\nọ\nườ"),
    ],
    ids=[
        "ligatures",
        "capitals",
        "soft",
        "spaced",
        "joined",
        "both",
        "initial",
        "note",
        "right-to-left",
        "narrow",
        "font",
    ],
)
def test_what_layout_does_to_words_is_no_loss(expected, shown):
    assert list(check_text(expected, shown, "a")) == []


def test_without_a_tolerance_a_single_letter_counts():
    assert len(list(check_text("Plan B " * 1000 + "C", "Plan B " * 1000, "a"))) == 1


def test_blank_pages_fail_however_short_the_text_is():
    with pytest.raises(Fault, match="not on its pages"):
        messages("OK", " \n")


@pytest.mark.parametrize("number", ["7", "42"])
def test_no_tolerance_excuses_a_lost_number(number):
    (message,) = messages(f"{HEADER * 9} within {number} days", f"{HEADER * 9} within days")
    assert f"'{number}'" in message
