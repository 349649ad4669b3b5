"""Outlook items, winmail.dat files and CMS signatures, made on the spot."""

import io
import struct
from datetime import UTC, datetime, timedelta
from functools import cache
from uuid import UUID

import compressed_rtf
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from extract_msg import OleWriter

CLASS, SUBJECT, BODY, RTF, HTML = 0x001A, 0x0037, 0x1000, 0x1009, 0x1013
NAME, ADDRESS, RECIPIENT_TYPE = 0x3001, 0x39FE, 0x0C15
DATA, METHOD, FILE_NAME, MEDIA_TYPE, CONTENT_ID = 0x3701, 0x3705, 0x3707, 0x370E, 0x3712
APPOINTMENT, TASK, CONTACT = (UUID(f"0006200{number}-0000-0000-c000-000000000046") for number in (2, 3, 4))
EPOCH = datetime(1601, 1, 1, tzinfo=UTC)


def stored(value):
    """The MAPI type of a value, and its bytes."""
    match value:
        case bool():
            return 0x0B, struct.pack("<I", value)
        case int():
            return 0x03, struct.pack("<i", value)
        case float():
            return 0x05, struct.pack("<d", value)
        case datetime():
            return 0x40, struct.pack("<Q", (value - EPOCH) // timedelta(microseconds=1) * 10)
        case str():
            return 0x1F, f"{value}\0".encode("utf-16-le")
    return 0x102, value


def rich_text(rtf):
    return compressed_rtf.compress(rtf, compressed=True)


def msg(properties, recipients=(), attachments=()):
    """A key that is a pair names a property of a set. A value that is a dictionary is an attached message."""
    writer, named = OleWriter(), []

    def write(folder, values, header_size):
        rows = bytes(header_size)
        for key, value in values.items():
            if isinstance(key, tuple):
                named.append(key)
                key = 0x8000 + len(named) - 1
            if isinstance(value, dict):
                write(f"{folder}__substg1.0_{key:04X}000D/", value, 24)
                continue
            kind, data = stored(value)
            if isinstance(value, str | bytes):
                writer.addEntry(f"{folder}__substg1.0_{key:04X}{kind:04X}", data)
            else:
                rows += struct.pack("<HH4x8s", kind, key, data)
        writer.addEntry(f"{folder}__properties_version1.0", rows)

    write("", properties, 32)
    for kind, rows in {"recip": recipients, "attach": attachments}.items():
        for number, row in enumerate(rows):
            write(f"__{kind}_version1.0_#{number:08X}/", row, 8)
    entries = (struct.pack("<IHH", number, (3 + index) << 1, index) for index, (_, number) in enumerate(named))
    writer.addEntry("__nameid_version1.0/__substg1.0_00020102", b"".join(guid.bytes_le for guid, _ in named))
    writer.addEntry("__nameid_version1.0/__substg1.0_00030102", b"".join(entries))
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def winmail(properties, recipients=(), attachments=()):
    """Takes the same arguments as `msg`."""

    def record(level, name, data):
        return struct.pack("<BII", level, name, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)

    def listed(values):
        result = struct.pack("<I", len(values))
        for key, value in values.items():
            kind, data = (0x0D, bytes(16) + winmail(value)) if isinstance(value, dict) else stored(value)
            if isinstance(value, str | bytes | dict):
                data = struct.pack("<II", 1, len(data)) + data + bytes(-len(data) % 4)
            if isinstance(key, tuple):
                result += struct.pack("<HH16sII", kind, 0x8000, key[0].bytes_le, 0, key[1]) + data
            else:
                result += struct.pack("<HH", kind, key) + data
        return result

    content = b"\x78\x9f\x3e\x22\1\0" + record(1, 0x69003, listed(properties))
    content += record(1, 0x69004, struct.pack("<I", len(recipients)) + b"".join(map(listed, recipients)))
    for values in map(dict, attachments):
        content += record(2, 0x69002, bytes(14)) + record(2, 0x18010, b"SHORT~1.BIN\0")
        if isinstance(values[DATA], bytes):
            content += record(2, 0x6800F, values.pop(DATA))
        content += record(2, 0x69005, listed(values))
    return content


@cache
def _identity():
    key = rsa.generate_private_key(65537, 2048)
    name = x509.Name.from_rfc4514_string("CN=Ann")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2040, 1, 1))
    return builder.sign(key, hashes.SHA256()), key


def signed(content, encoding=Encoding.DER, detached=False):
    options = [pkcs7.PKCS7Options.Binary] + [pkcs7.PKCS7Options.DetachedSignature] * detached
    builder = pkcs7.PKCS7SignatureBuilder().set_data(content).add_signer(*_identity(), hashes.SHA256())
    return builder.sign(encoding, options)


def signed_in_chunks(content):
    """Returns BER with indefinite lengths, which programs write when they sign a stream."""

    def open_ended(tag, *items):
        return bytes([tag, 0x80]) + b"".join(items) + b"\0\0"

    pkcs_7 = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07"
    chunks = (content[start : start + 100] for start in range(0, len(content), 100))
    string = open_ended(0x24, *(bytes([4, len(chunk)]) + chunk for chunk in chunks))
    inner = open_ended(0x30, pkcs_7 + b"\1", open_ended(0xA0, string))
    return open_ended(0x30, pkcs_7 + b"\2", open_ended(0xA0, open_ended(0x30, b"\2\1\1\x31\0", inner, b"\x31\0")))


def encrypted(content, encoding=Encoding.DER):
    return pkcs7.PKCS7EnvelopeBuilder().set_data(content).add_recipient(_identity()[0]).encrypt(encoding, [])
