import base64

import pytest
import typst

from oakgall.devices.formats.text_check import check_text
from oakgall.model.failure import Fault
from oakgall.model.limits import Limits
from tests.samples import files
from tests.samples.files import codes, converted, opened, text_of


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Größe 中文 한국어", "utf-16"),
        ("Größe 中文", "utf-8-sig"),
        ("Plain words, then ü", "utf-16-le"),
        ("Café", "utf-8"),
        ('<?xml version="1.0" encoding="ISO-8859-2"?><a>Łódź</a>', "iso8859-2"),
        ('#panic("x") *not bold* $a$ <b> // kept', "ascii"),
    ],
)
def test_text_comes_out_as_typed(workbench, text, encoding):
    result = converted(workbench, "a.txt", text.encode(encoding))
    assert (text_of(workbench, result), codes(result)) == (text, [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("这是一个测试文件", "gbk"),
        ("請求書を送付します", "cp932"),
        ("Größe und Maße für März", "cp1252"),
        ("Meeting at the café with Renée.", "cp1252"),
        ("Договор поставки", "cp1251"),
        ("Łódź żółć", "cp1250"),
        ("Tea,£3", "cp1252"),
        ("déjà vu", "cp1252"),
        ("ありがとうございます", "cp932"),
    ],
)
def test_a_code_page_is_guessed(workbench, text, encoding):
    assert text_of(workbench, converted(workbench, "a.txt", text.encode(encoding))) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("4 £1.20", "cp1252"), ("déjà vu", "latin-1"), ("Año", "cp850"), ("名前", "sjis")],
)
def test_too_few_words_to_tell_are_a_finding_and_the_caller_can_name_the_encoding(workbench, text, encoding):
    assert codes(converted(workbench, "a.txt", text.encode(encoding))) == ["encoding-guessed"]
    result = converted(workbench, "a.txt", text.encode(encoding), encoding=encoding)
    assert (text_of(workbench, result), codes(result)) == (text, [])


def test_a_named_encoding_does_not_apply_to_unicode_and_must_exist_and_fit(workbench):
    assert text_of(workbench, converted(workbench, "a.txt", "Größe".encode(), encoding="cp1252")) == "Größe"
    assert codes(converted(workbench, "a.txt", "Größe".encode("cp1252"), encoding="utf-8")) == ["encoding-wrong"]
    assert converted(workbench, "a.txt", b"a", encoding="rot13").failure.code == "bad-parameter"


@pytest.mark.parametrize(
    "content",
    [b"Ann Lee\0", b"Ann Lee\x1a" + bytes(501), bytes(9) + b"Ann\0\0\0Lee", "Ann Lee".encode("utf-16") + bytes(80)],
    ids=["terminated", "block", "fields", "utf-16"],
)
def test_text_that_is_padded_with_zero_bytes(workbench, content):
    result = converted(workbench, "a", content)
    assert (text_of(workbench, result), codes(result)) == ("Ann Lee", [])


def test_text_keeps_its_columns_and_form_feeds_and_wraps_any_line(workbench):
    result = converted(workbench, "a.txt", b"ab\tX\r\n        Y\r\n\f" + b"z" * 5000)
    first, second = opened(workbench, result)
    assert first.search_for("X")[0].x0 == pytest.approx(first.search_for("Y")[0].x0)
    assert (second.get_text().count("z"), codes(result)) == (5000, [])


def test_scripts_that_are_shaped_pass_the_check_and_a_missing_glyph_does_not(workbench):
    assert codes(converted(workbench, "a.txt", "العربية لغة\nहिन्दी भाषा\nภาษาไทย".encode())) == []
    assert codes(converted(workbench, "a.txt", "a \U0010fffd".encode())) == ["glyph-missing"]
    assert codes(converted(workbench, "a.html", "<p>a \U0010fffd".encode())) == ["glyph-missing"]


@pytest.mark.skipif("Noto Color Emoji" not in typst.Fonts().families(), reason="the font of colour emoji is absent")
def test_a_joined_emoji_is_whole_and_no_missing_glyph(workbench):
    result = converted(workbench, "a.txt", (family := "👨\u200d👩\u200d👧").encode())
    assert (text_of(workbench, result), codes(result)) == (family, [])


def test_text_past_the_limit_of_pages_is_refused(workbench):
    workbench.limits = Limits(pages=2)
    assert converted(workbench, "a.txt", b"line\n" * 1000).failure.code == "limit-exceeded"


@pytest.mark.parametrize(
    "content",
    [
        'Name,Amount\r\n"Müller, A","1,50"\r\nLee,007\r\n'.encode("utf-8-sig"),
        "Name;Amount\nMüller, A;1,50\n\n;\nLee;007".encode("cp1252"),
        "sep=|\nName|Amount\nMüller, A|1,50\nLee|007".encode(),
        b"SEP=;;\rName;Amount\rM\xc3\xbcller, A;1,50\rLee;007",
        "Report\t\nName\tAmount\nMüller, A\t1,50\nLee\t007".encode("utf-16"),
    ],
    ids=["comma", "semicolon", "stated", "stated and saved again", "tab"],
)
def test_csv_as_spreadsheets_save_it_becomes_a_table(workbench, content):
    (table,) = opened(workbench, converted(workbench, "a.csv", content))[0].find_tables()
    assert table.extract() == [["Name", "Amount"], ["Müller, A", "1,50"], ["Lee", "007"]]


def test_a_long_wide_table_loses_nothing_and_repeats_its_header(workbench):
    rows = [[f"head{column}" for column in range(30)], *([f"r{row}", "W" * 70, *"x" * 28] for row in range(40))]
    result = converted(workbench, "a.csv", "\n".join(map(",".join, rows)).encode())
    pages = [page.get_text() for page in opened(workbench, result)]
    assert len(pages) > 1 and all("head29" in page for page in pages) and "r39" in pages[-1]
    assert codes(result) == []


def test_html_fetches_nothing(workbench, web_server, tmp_path):
    (private := tmp_path / "private.png").write_bytes(files.image("PNG"))
    inline = base64.b64encode(files.image("JPEG")).decode()
    html = f"""<html><link rel=stylesheet href="{web_server.url}/a.css"><link rel=attachment href="{private.as_uri()}">
        <p>Shown<img src="{web_server.url}/a.png"><img src="{private.as_uri()}"><img src="{private}">
        <img src="data:image/jpeg;base64,{inline}"><script>document.write("ran")</script>"""
    result = converted(workbench, "a", html.encode())
    pdf = opened(workbench, result)
    assert (text_of(workbench, result), len(pdf[0].get_image_info()), pdf.embfile_count()) == ("Shown", 1, 0)
    assert (web_server.requests, codes(result)) == ([], ["link-not-fetched", "scripts-not-run"])


def test_html_shows_what_there_is_of_an_image_and_leaves_pillow_strict(workbench):
    cut = files.image("BMP")[:-100]
    page = converted(workbench, "a.html", b'<p>Shown<img src="data:image/bmp;base64,%b">' % base64.b64encode(cut))
    assert len(opened(workbench, page)[0].get_image_info()) == 1
    assert converted(workbench, "a.bmp", cut).failure.code == "damaged-file"


def test_html_in_the_encoding_that_it_names(workbench):
    html = '<html><meta http-equiv="Content-Type" content="text/html; charset=shift_jis"><p>請求書'
    assert text_of(workbench, converted(workbench, "a", html.encode("cp932"))) == "請求書"


def test_wide_html_is_shrunk_to_the_page(workbench):
    result = converted(workbench, "a", b"<table width=1500><tr><td>left<td align=right>right</table>")
    assert (text_of(workbench, result), round(opened(workbench, result)[0].rect.width)) == ("left right", 595)


@pytest.mark.parametrize("make", [files.epub, files.xps])
def test_e_books_and_xps(workbench, make):
    assert text_of(workbench, converted(workbench, "a", make("Chapter one"))) == "Chapter one"


def test_the_check_notices_lost_text():
    assert not list(check_text("FIRST pa-ge", "First page", "a"))
    (finding,) = check_text("First page, second page", "First page", "a")
    assert "second page'" in finding.message
    with pytest.raises(Fault, match="not on its pages"):
        list(check_text("First page", "", "a"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("memo.txt", "To: All staff\nFrom: Jane\nRe: Closure\nRef: HR-2291\n\nWe close on Friday."),
        ("notes.txt", "<a few notes>\nif x<y and y>z"),
        ("data.xml", '<table id="7"><row price="4"/></table>'),
        ("data.xml", '<workbook owner="Jane"/>'),
        ("stray-quote.csv", 'id,item\n1,"Big pipe\n2,Nut\n3,5" bolt'),
        ("one-column.csv", "Amount\n1,50\n2\n-1.002,75"),
    ],
)
def test_text_that_resembles_a_mail_a_page_or_a_table_loses_nothing(workbench, name, text):
    assert text_of(workbench, converted(workbench, name, text.encode())).split() == text.split()


def test_a_quoted_cell_may_follow_a_space(workbench):
    assert text_of(workbench, converted(workbench, "a.csv", b'id, item\n2, "Nut, big"')) == "id item 2 Nut, big"


def test_html_with_unclosed_tags_is_laid_out_or_refused_but_never_crashes(workbench):
    assert text_of(workbench, converted(workbench, "a.html", b"<div><font>" * 150 + b"deep")) == "deep"
    failure = converted(workbench, "a.html", b"<span>" * 6000 + b"deep").failure
    assert (failure.code, failure.blame) == ("limit-exceeded", "input")


@pytest.mark.parametrize(
    ("html", "code"),
    [(b"<frameset><frame src=a.htm></frameset>", "link-not-fetched"), (b"<script>draw()</script>", "text-missing")],
)
def test_html_whose_content_is_elsewhere_says_why_its_page_is_empty(workbench, html, code):
    assert codes(converted(workbench, "a.html", html))[-1:] == [code]
