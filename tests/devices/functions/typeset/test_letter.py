import json
import re
import unicodedata

import pytest

from tests.devices.functions.typeset.press import sample

FIELDS = json.dumps({"body": "Hello {{Name}}, you owe {{amount}}.", "date": "today"})
ROWS = [
    ["Name", "Street", "City", "Amount"],
    ["Jürgen Müller", "Große Straße 1", "Köln", "1,50"],
    ["Café Zoë", "Weg 2", "Münster", "007"],
]


def table(separator, rows=ROWS, end="\n"):
    return "".join(separator.join(f'"{cell}"' if separator in cell else cell for cell in row) + end for row in rows)


def letters(press, content, **options):
    return [press.words(each) for each in press.all(content, name="list", fields=FIELDS, **options)]


def many(count):
    return "name,amount\n" + "".join(f"Reader {number}!,{number}\n" for number in range(1, count + 1))


def test_fields_beside_xml_records_apply_to_each_and_unused_fields_are_shown(press):
    first, second = press.all(sample("letter"), name="round.xml")
    assert (first.name, second.name) == ("round-1.pdf", "round-2.pdf")
    assert "Your standing order S-2210 Dear Studio Manager, From 1 April we will deliver to Delft" in press.words(
        second
    )
    assert "Goods 6 packs of laid paper" in press.words(second)
    assert "Utrecht" not in press.words(second)


@pytest.mark.parametrize(
    "content",
    [
        table(";", end="\r\n").encode("cp1252"),
        table("\t").encode("utf-16"),
        table(",").encode("utf-8-sig"),
        "sep=;\n" + table(";"),
        "Customers, spring;;;\n;;;\n" + table(";") + ";;;\n\n",
        table(" , ", [[title.upper() for title in ROWS[0]]]) + table(",", ROWS[1:], end=",\r"),
        json.dumps([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]),
        json.dumps({"letters": [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]}).encode("utf-16"),
    ],
    ids=["cp1252", "utf-16", "bom", "hint", "title", "untidy", "json", "json-object"],
)
def test_records_are_read_as_real_programs_save_them(press, content):
    assert letters(press, content) == [
        "Jürgen Müller Große Straße 1 Köln today Hello Jürgen Müller, you owe 1,50.",
        "Café Zoë Weg 2 Münster today Hello Café Zoë, you owe 007.",
    ]


def test_text_with_no_place_to_break_stays_on_the_page(press):
    for glue in ("\u00a0", ""):
        assert press.text(json.dumps({"name": "A", "body": f"слово{glue}" * 60 + "!"})).endswith("!")


def test_the_language_of_the_xml_is_no_field(press):
    text = press.text('<letters xml:lang="de"><letter><name>A</name></letter></letters>')
    assert re.fullmatch(r"A \d\d\.\d\d\.\d{4}", text)


@pytest.mark.parametrize(
    "record",
    [
        {"Vorname": "Ann", "Name": "Lee", "Straße": "Weg 1", "PLZ": "01067", "Ort": "Dresden"},
        {"firstName": "Ann", "name": "Ann Lee", "address": {"Street": "Weg 1", "ZIP": "01067", "City": "Dresden"}},
        {"recipient": {"first_name": "Ann", "last_name": "Lee", "address": ["Weg 1", "01067 Dresden"]}, "fax": None},
    ],
)
def test_an_address_is_read_in_any_usual_shape(press, record):
    assert press.text(json.dumps(record | {"date": "today"})) == "Ann Lee Weg 1 01067 Dresden today"


@pytest.mark.parametrize("label", ["Fälligkeit", "ชื่อ", "नाम", "m²"])
@pytest.mark.parametrize(("in_header", "in_body"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_field_name_in_any_script_and_composition(press, label, in_header, in_body):
    column, placeholder = unicodedata.normalize(in_header, label), unicodedata.normalize(in_body, label)
    assert press.text(f"name,date,{column},body\nA,today,B,<{{{{{placeholder}}}}}>\n") == "A today <B>"


def test_a_company_called_total_gets_its_letter(press):
    assert press.text("company,street,date\nTotal,2 Oil Rd,today\n") == "Total 2 Oil Rd today"


def test_json_numbers_keep_their_digits(press):
    assert "you owe 19.90." in letters(press, '{"name": "A", "amount": 19.90}')[0]


def test_a_guessed_encoding_is_reported_and_can_be_named(press):
    first, _ = press.all(table(";").encode("cp1252"), name="list.csv")
    assert [finding.code for finding in first.findings] == ["encoding-guessed"]
    assert "read as cp1252, which gives 'Jürgen'" in first.findings[0].message
    assert "张三" in letters(press, "姓名,name,amount\n,张三,1\n".encode("gb18030"), encoding="gb18030")[0]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("name,city\nA,B\nC,D,E\nF,G\n", "'E' in line 3 under no column name"),
        ('name,city\n"A,B\nC,D\n', "is broken in line 2"),
        ("name,Name\nA,B\n", "both 'name' and 'Name' in line 1"),
        ("First name,first_name\nA,B\n", "'First name' and 'first_name'"),
        ("name,city\n", "has no records"),
        ("name,city,amount\nA,B,1\nTotal,,1.00\n", "a row of totals, in line 3"),
        ("Nr;Name;Betrag\n1;A;1\n;Summe:;1.234,50 EUR\n;;\n", "a row of totals, in line 3"),
        ("name;amount\nA;1\nTotal général :;1 234,50 €\n", "a row of totals, in line 3"),
        ("name;amount\nA;1\nRazem;1 234,50 zł\n", "a row of totals, in line 3"),
        ("name,city,amount\nA,B,1\n(1 row)\n", "ends with '(1 row)', in line 3"),
        ("name,amount\n,1\n", "but the filled fields are amount"),
        ("Some notes\nof mine\n", "a letter needs a name, company or address"),
        ("name,body\nA,Dear {{nmae}}\n", "'body' uses {{nmae}}, but the fields are name, body"),
        ("<letters>oops<letter><name>A</name></letter></letters>", "there is text outside the <letter> elements"),
        ('{"name": "\\ud800"}', "is not JSON"),
        ("[1]", "$[0]: a record must be an object"),
        ("[]", "no records"),
        ('{"name": ', "is not JSON"),
    ],
)
def test_broken_records_are_refused_with_the_cause(press, content, expected):
    assert expected in press.failure(content, name="list").message


def test_many_records_are_split_into_batches_and_keep_their_order(press, workbench):
    shares = workbench.run("typeset", [workbench.document("list.csv", many(101).encode())])
    assert [share.facts["deferred"] for share in shares] == [True] * 3
    [last] = workbench.run("typeset-deferred", shares[2:])
    assert (last.name, last.origin) == ("list-101.pdf", ("1", "101"))
    assert "Reader 101!" in press.words(last)


def test_merged_letters_each_begin_a_page_and_count_their_own(press):
    records = [{"name": "Long", "body": "word " * 700}, {"name": "Short"}, {"name": "Again", "body": "word " * 700}]
    pages = [page.get_text().split() for page in press.open(press.one(json.dumps(records), merge=True))]
    assert [words[0] for words in pages] == ["Long", "Long", "Short", "Again", "Again"]
    assert pages[1][1] == pages[4][1] == "2"


@pytest.mark.parametrize("merge", [False, True])
def test_a_bad_record_fails_alone(press, merge):
    results = press.all(many(3).replace("Reader 2", "\u0378"), name="list.csv", merge=merge)
    [failure] = [each.failure for each in results if each.failure]
    assert failure.message.startswith("Record 2 (line 3): No font has")
    assert sum(each.facts["page_count"] for each in results if not each.failure) == 2


def test_a_letter_is_dated_the_day_on_which_its_job_was_accepted(press, workbench):
    for day, expected in (("2031-05-06", "6 May 2031"), ("2031-05-07", "7 May 2031")):
        [result] = workbench.run("typeset", [workbench.document("a.csv", b"name\nA\n", accepted_on=day)])
        assert expected in press.words(result)
