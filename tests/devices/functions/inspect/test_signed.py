import base64

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from tests.devices.functions.inspect.test_unpack import origins, shown, unpacked
from tests.samples import files
from tests.samples.files import codes, inspected, mail, routed
from tests.samples.mails import encrypted, signed, signed_in_chunks

HEADERS = b"From: ann@example.org\nSubject: Order\n"
CONTRACT = files.pdf("Contract")
INNER = bytes(mail("Order", "Signed words", [("a.pdf", CONTRACT)]))


def opaque(content):
    head = b"Content-Type: application/pkcs7-mime; name=smime.p7m\nContent-Transfer-Encoding: base64\n\n"
    return head + base64.encodebytes(content)


def clear(content):
    return signed(content, Encoding.SMIME, detached=True)


def with_pgp(subtype, first, second):
    return b"Content-Type: multipart/%b; boundary=P\n\n--P\n%b\n--P\n%b\n--P--\n" % (subtype, first, second)


@pytest.mark.parametrize(
    "sign",
    [
        clear,
        lambda content: opaque(signed(content)),
        lambda content: opaque(signed_in_chunks(opaque(signed(clear(content))))),
        lambda content: with_pgp(b"signed", content, b"Content-Type: application/pgp-signature\n\nsignature"),
    ],
    ids=["clear", "opaque", "nested", "pgp"],
)
def test_signed_mail_gives_its_content_and_no_page_for_the_signature(workbench, sign):
    message, attachment = parts = unpacked(workbench, HEADERS + sign(INNER))
    assert (origins(parts), codes(message)) == ([(), ("a.pdf",)], ["signature-removed"])
    assert shown(workbench, message).endswith("Attachments a.pdf Signed words")
    assert workbench.read(attachment) == CONTRACT


@pytest.mark.parametrize(
    "sign",
    [
        signed,
        signed_in_chunks,
        lambda content: base64.encodebytes(signed(content)),
        lambda content: signed(content, Encoding.PEM),
    ],
    ids=["der", "ber", "base64", "pem"],
)
@pytest.mark.parametrize("content", [CONTRACT, b"<order>1</order>"], ids=["pdf", "xml"])
def test_a_p7m_file_gives_the_file_that_was_signed(workbench, sign, content):
    (part,) = routed(workbench, inspected(workbench, "order.p7m", sign(content)))
    assert (workbench.read(part), part.origin[1:], codes(part)) == (content, ("order",), ["signature-removed"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (encrypted(b"a"), "is encrypted with S/MIME"),
        (signed(b"a", detached=True), "only a signature"),
        (signed(CONTRACT)[:-900], "cut short"),
    ],
    ids=["encrypted", "detached", "cut"],
)
def test_a_p7m_file_without_a_readable_document_says_why(workbench, content, words):
    assert words in unpacked(workbench, content)[0].failure.message


@pytest.mark.parametrize(
    "content",
    [
        opaque(encrypted(INNER)),
        with_pgp(
            b"encrypted", b"Content-Type: application/pgp-encrypted\n\nVersion: 1", b"\n-----BEGIN PGP MESSAGE-----"
        ),
    ],
    ids=["s/mime", "pgp"],
)
def test_encrypted_mail_gives_its_headers_and_says_why_there_is_no_more(workbench, content):
    message, part = unpacked(workbench, HEADERS + content)
    assert "Subject Order" in shown(workbench, message)
    assert "only the private key of a recipient" in part.facts["error_message"] and part.file.size


@pytest.mark.parametrize(
    "content",
    [b"\1\0\0\0archive" + CONTRACT, b"First file:\n" + CONTRACT + b"\nSecond file: the terms"],
    ids=["after binary data", "before other text"],
)
def test_a_file_that_only_contains_a_pdf_is_not_that_pdf(workbench, content):
    assert inspected(workbench, "bundle.dat", content).media_type != "application/pdf"
