import pytest

from oakgall.model import xml
from oakgall.model.failure import Fault
from tests.cluster import free_port
from tests.foreign import KINDS, Foreign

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


@pytest.mark.parametrize("dms", ["postgresql"], indirect=True)
def test_postgresql_gives_plain_decimals_and_a_wrong_login_is_no_outage(dms, query, carrier):
    query("SELECT CAST(:key AS numeric(20, 8))")
    assert carrier.content("0") == b"0.00000000"
    for url in (dms.url.replace("oakgall@", "nobody@"), f"{dms.url}_none"):
        carrier.source(type="sql", url=url, query="SELECT :key")
        assert carrier.code("1") == "source-refused"


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ("SELECT body FROM nowhere WHERE id = :key", "nowhere"),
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
    for url in (f"postgresql://me:hush@127.0.0.1:{free_port()}/dms", f"sqlite:///{tmp_path}/gone.db"):
        carrier.source(type="sql", url=url, query="SELECT :key")
        with pytest.raises(Fault, match="is down") as caught:
            carrier.ask("fetch", "1")
        assert (caught.value.failure.blame, "hush" in str(caught.value)) == ("passing", False)
    assert not (tmp_path / "gone.db").exists()


def test_an_unset_variable_is_named(carrier):
    carrier.source(type="sql", url="${OAKGALL_TEST_UNSET}", query="SELECT :key")
    failure = carrier.ask("fetch", "1").failure
    assert (failure.code, "OAKGALL_TEST_UNSET" in failure.message) == ("source-refused", True)
