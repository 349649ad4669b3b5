import re

import pytest

from oakgall.model import xml
from oakgall.model.failure import Fault
from oakgall.storage.connectors.database import ForeignDatabase
from tests.cluster import free_port
from tests.foreign import KINDS, Foreign, only

BINARY = bytes(range(256))


@pytest.fixture(params=KINDS)
def dms(request, tmp_path):
    dms = Foreign.of_kind(request, tmp_path)
    dms.sql("CREATE TABLE docs (id INTEGER PRIMARY KEY, title TEXT, hash TEXT, wishes TEXT, body {blob}, note TEXT)")
    dms.sql("INSERT INTO docs VALUES (1, 'Plan.docx', 'h1', 'pdf;text', :body, 'a < b & c')", {"body": BINARY})
    dms.sql("INSERT INTO docs (id, title) VALUES (2, 'Drawer')")
    return dms


@pytest.fixture
def query(dms, carrier):
    return lambda query, **more: carrier.source(type="sql", url=dms.url, query=query, **more)


def test_one_column_is_the_content(query, carrier):
    query("SELECT body FROM docs WHERE id = :key")
    assert carrier.content("1") == BINARY
    assert len(carrier.version("1")) == 64
    assert (carrier.code("2"), carrier.code("3")) == ("no-file", "missing-key")


@pytest.mark.parametrize("column", ["id", "title"])
@pytest.mark.parametrize("key", ["1 OR 1=1", "' OR ''='", "1; DROP TABLE docs", "%", "9" * 30])
def test_a_key_is_only_a_value(dms, query, carrier, column, key):
    query(f"SELECT body FROM docs WHERE {column} = :key")
    assert carrier.code(key) == "missing-key"
    assert dms.sql("SELECT count(*) FROM docs") == [(2,)]


def test_describe_spares_the_content(query, carrier):
    describe = "SELECT hash AS version, title AS name, wishes AS renditions, body IS NOT NULL AS has_file"
    query("SELECT nonsense FROM docs WHERE id = :key", describe=f"{describe} FROM docs WHERE id = :key")
    told = carrier.ask("identify", "1")
    assert (told.name, told.facts["version"], told.facts["wanted"]) == ("Plan.docx", "h1", "pdf,text")
    assert carrier.ask("identify", "2").facts["has_file"] is False
    query("SELECT body FROM docs WHERE id = :key", describe=f"{describe} FROM docs WHERE id = :key")
    assert (carrier.version("1"), carrier.ask("fetch", "1").name) == ("h1", "Plan.docx")


def test_text_is_no_longer_in_the_encoding_that_it_declares(dms, query, carrier):
    dms.sql("UPDATE docs SET note = :note", {"note": "<?xml version='1.0' encoding='ISO-8859-1'?><a>Grüße</a>"})
    query("SELECT id, note AS content FROM docs WHERE id = :key")
    assert xml.parse(carrier.content("1"), "It").text == "Grüße"


def test_rows_become_xml(query, carrier):
    query('SELECT title, note AS "1st note" FROM docs WHERE id >= :key ORDER BY id', rows="letters/letter")
    root = xml.parse(carrier.content("1"), "It")
    assert [{each.tag: each.text for each in row} for row in root.findall("letter")] == [
        {"title": "Plan.docx", "_1st_note": "a < b & c"},
        {"title": "Drawer"},
    ]


def test_no_value_or_column_name_spoils_the_xml(dms, query, carrier):
    dms.sql("UPDATE docs SET note = :note", {"note": "one\x0btwo\x1a"})
    query('SELECT note AS "ชื่อ m²", 0 AS "?" FROM docs WHERE id = :key', rows="letters/letter")
    [row] = xml.parse(carrier.content("1"), "It")
    assert [(each.tag, each.text) for each in row] == [("ชื่อ_m_", "one\ntwo"), ("__", "0")]


@only("postgresql", "mariadb")
def test_a_wrong_login_or_database_is_no_outage(dms, carrier):
    for url in (re.sub(r"\w+@", "nobody:hush@", dms.url), f"{dms.url}_none"):
        carrier.source(type="sql", url=url, query="SELECT :key")
        failure = carrier.ask("fetch", "1").failure
        assert (failure.code, "hush" in failure.message) == ("source-refused", False)


@pytest.mark.parametrize("kind", ["INTEGER", "DECIMAL(10, 0)"])
def test_a_key_that_is_not_a_number_finds_no_number(dms, query, carrier, kind):
    dms.sql(f"CREATE TABLE numbered (id {kind} PRIMARY KEY, note TEXT)")
    dms.sql("INSERT INTO numbered VALUES (0, 'zero'), (12, 'twelve'), (1000, 'thousand')")
    keys = ["12-B", "nonsense", "12é", "😀", " ", "12'", "12" + "x" * 300, "12,5", "12.4", "11.6", ".04", "1E3"]
    for key_as_compared in (":key", "CAST(:key AS INTEGER)"):
        query(f"SELECT note FROM numbered WHERE id = {key_as_compared}")
        assert {key: carrier.code(key) for key in keys} == dict.fromkeys(keys, "missing-key")
        assert [carrier.content(key) for key in ("12", "0012", "0")] == [b"twelve", b"twelve", b"zero"]


def test_keys_that_only_look_like_numbers_are_found(dms, query, carrier):
    dms.sql("CREATE TABLE coded (code VARCHAR(9) PRIMARY KEY, price DECIMAL(9, 2) UNIQUE)")
    dms.sql("INSERT INTO coded VALUES ('12-B', 1.2), ('1E3', 1.25), ('1.25', 1.3)")
    query("SELECT code FROM coded WHERE code = :key")
    assert [carrier.content(key) for key in ("12-B", "1E3", "1.25")] == [b"12-B", b"1E3", b"1.25"]
    query("SELECT code FROM coded WHERE price = :key")
    assert (carrier.content("1.25"), carrier.code("1.251")) == (b"1E3", "missing-key")


def test_a_key_with_decimals_is_found_though_a_neighbour_gives_the_same_rows(dms, query, carrier):
    dms.sql("CREATE TABLE parts (number DECIMAL(9, 2) PRIMARY KEY, version INTEGER, note TEXT)")
    dms.sql("INSERT INTO parts VALUES (47.1, 1, 'cover'), (47.11, 1, 'letter'), (250, 1, 'invoice')")
    query("SELECT note FROM parts WHERE number = :key", describe="SELECT version FROM parts WHERE number = :key")
    assert (carrier.content("47.11"), carrier.code("47.111")) == (b"letter", "missing-key")
    query("SELECT note FROM parts WHERE number >= :key", rows="parts/part")
    assert b"invoice" in carrier.content("99.5")


@only("mariadb")
def test_a_warning_about_a_stored_value_is_not_taken_for_one_about_the_key(dms, query, carrier):
    dms.sql("CREATE TABLE coded (code VARCHAR(9) PRIMARY KEY, id INTEGER, deleted CHAR(1))")
    dms.sql("INSERT INTO coded VALUES ('INV-12', 12, 'N'), ('N-13', 13, 'N')")
    query("SELECT code FROM coded WHERE code = :key AND NOT deleted")
    assert [carrier.content(key) for key in ("INV-12", "N-13")] == [b"INV-12", b"N-13"]
    query("SELECT code FROM coded WHERE id = SUBSTRING(:key, 5)")
    assert (carrier.content("INV-12"), carrier.code("INV-12B")) == (b"INV-12", "missing-key")


@only("mariadb")
def test_mariadbs_warnings_are_heeded_when_they_change_the_result(dms, query, carrier):
    dms.sql("CREATE TABLE days (day DATE PRIMARY KEY, name VARCHAR(9) CHARACTER SET latin1)")
    dms.sql("INSERT INTO days VALUES ('2026-01-02', '??')")
    query(
        "SELECT name AS content FROM days WHERE day = :key AND name = 0"
    )  # This warns of the stored name, not of the key.
    assert (carrier.content("2026-01-02"), carrier.code("2026-01-02-B")) == (b"??", "missing-key")
    query("SELECT day FROM days WHERE name = :key")
    assert carrier.code("日本") == "missing-key"
    query("SELECT GROUP_CONCAT(REPEAT(title, 200000)) FROM docs WHERE id >= :key")
    assert "cut by" in carrier.ask("fetch", "1").failure.message


FLOATS = [
    ("DOUBLE PRECISION", "1e16", "10000000000000000"),
    ("DOUBLE PRECISION", "0.00001", "0.00001"),
    ("DOUBLE PRECISION", "100", "100"),
    ("DOUBLE PRECISION", "1234567.890123456", "1234567.890123456"),
    ("BIGINT", "9007199254740993", "9007199254740993"),
]
JSON = '{"net": 1234.50, "sum": 12345678901234567.89}'
EXACT = [
    ("JSON", f"'{JSON}'", JSON),
    ("JSON", "'\"ü\"'", '"ü"'),
    ("JSON", "'null'", "null"),
    ("NUMERIC(30, 2)", "12345678901234567.8", "12345678901234567.80"),
    ("NUMERIC(20, 8)", "0", "0.00000000"),
    ("TIME", "'09:05:00'", "09:05:00"),
    ("TIMESTAMP", "'2026-01-02 03:04:05'", "2026-01-02T03:04:05"),
    ("BIT(1)", "B'0'", "0"),
]
VALUES = {
    "sqlite": [*FLOATS, EXACT[0]],
    "postgresql": [
        *FLOATS,
        *EXACT,
        ("JSONB", f"'{JSON}'", JSON),
        ("JSONB[]", f"ARRAY[CAST('{JSON}' AS JSONB), NULL]", f"[{JSON},null]"),
        ("NUMERIC(20, 8)[]", "ARRAY[[1.5], [0]]", '[["1.50000000"],["0.00000000"]]'),
        ("FLOAT8[]", "ARRAY[1e16, CAST('NaN' AS FLOAT8)]", '[10000000000000000,"NaN"]'),
        ("TEXT[]", "ARRAY['a,b', 'ü']", '["a,b","ü"]'),
        ("REAL", "0.1", "0.1"),
        ("BOOLEAN", "false", "false"),
        ("INTERVAL", "'1 year 1 month'", "1 year 1 mon"),
        ("NUMRANGE", "'[1.50,2)'", "[1.50,2)"),
        ("DATE", "'infinity'", "infinity"),
        ("DATE", "'2026-01-02'", "2026-01-02"),
        ("TIME", "'24:00:00'", "24:00:00"),
    ],
    "mariadb": [
        *FLOATS,
        *EXACT,
        ("DOUBLE(10, 2)", "1234.5", "1234.50"),
        ("INT(5) ZEROFILL", "1067", "01067"),
        ("TIME", "'-25:30:00'", "-25:30:00"),
        ("DATETIME", "0", "0000-00-00 00:00:00"),
    ],
}


def test_values_reach_the_document_as_written(dms, query, carrier):
    kinds, literals, expected = zip(*VALUES[dms.kind], strict=True)
    dms.sql(f"CREATE TABLE typed ({', '.join(f'c{at} {kind}' for at, kind in enumerate(kinds))})")
    dms.sql(f"INSERT INTO typed VALUES ({', '.join(literals)})".replace("{", "{{").replace("}", "}}"))
    if dms.kind == "postgresql":
        for setting in ("datestyle = German", "extra_float_digits = -3"):
            dms.sql(f"ALTER DATABASE {dms.engine.url.database} SET {setting}")
    query("SELECT * FROM typed WHERE :key = 'all'", rows="rows/row")
    [row] = xml.parse(carrier.content("all"), "It")
    assert tuple(each.text for each in row) == expected
    query(f"SELECT c{kinds.index('JSON')} FROM typed WHERE :key = 'all'")
    assert carrier.content("all") == JSON.encode()


@only("mariadb")
@pytest.mark.parametrize("flag", ["bit", "COALESCE(bit, bit)", "bit + 0", "IF(bit, 'Y', 'N')"])
def test_has_file_is_read_from_any_kind_of_flag(dms, query, carrier, flag):
    dms.sql("CREATE TABLE flags (id INTEGER, bit BIT(1))")
    dms.sql("INSERT INTO flags VALUES (0, 0), (1, 1)")
    query("SELECT :key", describe=f"SELECT 'v1' AS version, {flag} AS has_file FROM flags WHERE id = :key")
    assert [carrier.ask("identify", key).facts["has_file"] for key in "01"] == [False, True]


@only("sqlite")
def test_text_that_is_not_utf8_is_a_file_as_it_is_but_no_xml(dms, query, carrier):
    dms.sql("UPDATE docs SET note = CAST(:note AS TEXT)", {"note": "Grüße".encode("latin-1")})
    query("SELECT note FROM docs WHERE id = :key")
    assert carrier.content("1") == "Grüße".encode("latin-1")
    query("SELECT note FROM docs WHERE id = :key", rows="rows/row")
    failure = carrier.ask("fetch", "1").failure
    assert (failure.code, "'note'" in failure.message) == ("bad-text", True)


def test_postgresql_in_other_encodings_gives_utf8(postgres, carrier):
    unchecked, latin = (postgres.new_database(encoding) for encoding in ("SQL_ASCII", "LATIN1"))
    for url in (unchecked, latin):
        carrier.source(type="sql", url=url, query="SELECT to_json(CAST(:key AS text))")
        assert carrier.content("Grüße") == '"Grüße"'.encode()
    assert carrier.code("日本") == "missing-key"
    carrier.source(type="sql", url=unchecked, query="SELECT :key || chr(252)")
    assert carrier.code("1") == "bad-text"


@only("postgresql")
def test_the_hosts_variables_do_not_redirect_a_url(dms, query, carrier, monkeypatch, tmp_path):
    (tmp_path / "services").write_text("[other]\nhostaddr=127.0.0.2\n")
    ambient = {"PGHOSTADDR": "127.0.0.2", "PGOPTIONS": "-c search_path=other", "PGPASSWORD": "another's"}
    for name, value in {**ambient, "PGSERVICE": "other", "PGSERVICEFILE": tmp_path / "services"}.items():
        monkeypatch.setenv(name, str(value))
    query("SELECT title FROM docs WHERE id = :key")
    assert carrier.content("1") == b"Plan.docx"
    with ForeignDatabase(dms.url).connected() as connection:
        assert connection.connection.driver_connection.info.password == ""


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ("SELECT body FROM nowhere WHERE id = :key", "nowhere"),
        ("SELECT nothing_such FROM docs WHERE id = :key", "nothing_such"),
        ("SELECT body, note FROM docs WHERE id = :key", "'content'"),
        ("SELECT body FROM docs WHERE id >= :key", "several rows"),
        ("SELECT title AS content, note AS content FROM docs WHERE id = :key", "two columns 'content'"),
        ("DELETE FROM docs WHERE id = :key", "no rows"),
    ],
)
def test_a_wrong_query_is_the_operators_to_mend(dms, query, carrier, wrong, cause):
    query(wrong)
    failure = carrier.ask("fetch", "1").failure
    assert (failure.blame, cause in failure.message) == ("system", True)
    assert dms.sql("SELECT count(*) FROM docs") == [(2,)]


def test_a_database_that_is_away_is_down_and_its_password_stays_secret(carrier, tmp_path):
    servers = [f"{driver}://me:hush@127.0.0.1:{free_port()}/dms" for driver in ("postgresql", "mariadb+pymysql")]
    for url in (*servers, f"sqlite:///{tmp_path}/gone.db"):
        carrier.source(type="sql", url=url, query="SELECT :key")
        with pytest.raises(Fault, match="is down") as caught:
            carrier.ask("fetch", "1")
        assert (caught.value.failure.blame, "hush" in str(caught.value)) == ("passing", False)
    assert not (tmp_path / "gone.db").exists()


def test_an_unset_variable_is_named(carrier):
    carrier.source(type="sql", url="${OAKGALL_TEST_UNSET}", query="SELECT :key")
    failure = carrier.ask("fetch", "1").failure
    assert (failure.code, "OAKGALL_TEST_UNSET" in failure.message) == ("source-refused", True)
