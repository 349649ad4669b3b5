"""Whatever is done to a file, the result is a document or a failure that blames the input."""

import gzip
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oakgall.devices.formats.declarations import Pages
from oakgall.devices.formats.encodings import Decoder
from oakgall.devices.formats.page_ranges import parse_ranges
from oakgall.devices.functions.office.office_file import open_office_file
from oakgall.devices.functions.office.stored_text.reading import read_stored_text
from oakgall.model.failure import Fault
from oakgall.model.limits import Limits
from tests.samples import files, mails
from tests.samples.files import inspected, routed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore:The recursion limit")
quick = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])

MEMBERS = {"a/ü.txt": b"One", "b.txt": b"Two"}
MAIL = (
    b"From: =?iso-8859-1?Q?J=FCrgen?= <j@example.org>\nSubject: =?utf-8?B?R3LDtsOfZQ==?= \xe4\n"
    b"Content-Type: multipart/mixed; boundary=B\n\n--B\nContent-Type: multipart/alternative; boundary=A\n\n"
    b"--A\nContent-Type: text/plain; charset=gb2312; format=flowed\n\nOne \ntwo\n"
    b"--A\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n<img src=3Dcid:x>\n--A--\n"
    b"--B\nContent-ID: <x>\nContent-Disposition: inline; filename*0*=utf-8''%C3%A4; filename*1=.txt\n"
    b"Content-Transfer-Encoding: base64\n\nT25l\n--B\nContent-Type: message/rfc822\n\nTo: \xe4\nFrom: b\n\nIn\n--B--\n"
)
FILES = {
    "a.eml": MAIL,
    "a.mbox": (b"From a@example.org Mon Jan  4 10:00:00 2027\n" + MAIL) * 2,
    "a.msg": files.outlook("Größe", "Body", [("a.txt", b"One")], "cp1252"),
    "winmail.dat": mails.winmail(
        {0x0037: "Größe", 0x1009: mails.rich_text(rb"{\rtf1\fromtext One}")},
        [{0x3001: "Ann"}],
        [{0x3701: b"One"}],
    ),
    "a.p7m": mails.signed_in_chunks(b"One"),
    "a.ics": b"BEGIN:VEVENT\nDTSTART;TZID=Europe/Berlin:20270104T100000\nRRULE:FREQ=DAILY;BYDAY=1MO\nEND:VEVENT\n",
    "a.vcf": b"BEGIN:VCARD\nN;QUOTED-PRINTABLE:M=C3=BC;A\nPHOTO;ENCODING=b:R0lGODlh\nEND:VCARD\n",
    "a.zip": files.zip_of(MEMBERS),
    "a.tar": files.tar_of(MEMBERS)[:2560],
    "a.gz": gzip.compress(b"One two three", mtime=0),
    "a.7z": files.seven_zip_of(MEMBERS),
    "a.rar": files.rar_of(MEMBERS),
    "a.csv": 'sep=;\nTitle\nName;Sum\n"Müller; A";1,50\n'.encode("cp1252"),
    "a.txt": "One\ttwo\n\f\x1b[1mGröße\n".encode(),
    "a.svg": b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9e1 90" width="2cm"><text y="20">a</text></svg>',
    "a.png": files.image("PNG", files.noise("P", (4, 4)), dpi=(300, 300)),
    "a.jpg": files.image("JPEG", files.noise(size=(4, 4))),
    "a.tif": files.image("TIFF", files.noise("1", (8, 8)), compression="group4", dpi=(200, 100)),
    "a.epub": files.epub("One"),
    "a.pdf": files.pdf("One", edit=lambda pdf: pdf.embfile_add("a.txt", b"Two")),
}
FRAGMENTS = st.sampled_from([b"", b"\0", b"\xff\xff", b"\n", b'"', b";", b"*", b"=?", b"0"]) | st.binary(max_size=4)


@st.composite
def damaged(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        start, fragment = draw(st.integers(0, len(content))), draw(FRAGMENTS)
        end = start + draw(st.sampled_from([len(fragment), len(fragment), 0, 8, len(content)]))
        content = content[:start] + fragment + content[end:]
    return content


@pytest.mark.parametrize("name", FILES)
@quick
@given(data=st.data())
def test_a_damaged_file_converts_or_is_refused(workbench, name, data):
    document = inspected(workbench, name, data.draw(damaged(FILES[name])))
    failures = [each.failure for each in routed(workbench, document) if each.failure]
    assert [failure for failure in failures if failure.blame != "input"] == []


@quick
@given(damaged(files.docx("One")))
def test_a_damaged_package_is_read_or_refused(workbench, tmp_path, content):
    document = workbench.document("a.docx", content)
    (path := tmp_path / "a.docx").write_bytes(content)
    try:
        with open_office_file(path, document, SimpleNamespace(limits=workbench.limits)) as file:
            assert read_stored_text(file).split() in ([], ["One"])
    except Fault as fault:
        assert fault.failure.blame == "input"


@quick
@given(st.text(st.characters(exclude_categories=["C"])), st.sampled_from(["", "iso-8859-1", "koi8-r", "nonsense"]))
def test_utf_8_is_read_as_such_under_any_one_byte_label(text, label):
    decoder = Decoder("a")
    assert (decoder.decode(text.encode(), label), decoder.findings) == (text, [])


@quick
@given(st.from_regex(Pages.__metadata__[0].pattern, fullmatch=True))
def test_any_pages_that_are_accepted_are_within_the_document_or_are_refused(pages):
    try:
        chosen = parse_ranges(pages, 12, "it", Limits())
    except Fault as fault:
        assert fault.failure.code in ("no-such-page", "bad-parameter")
    else:
        assert chosen and all(1 <= each[0] <= each[-1] <= 12 for each in chosen)
