"""Decrypts OpenDocument packages (OpenDocument 1.2, part 3, section 3.4).

LibreOffice can do this too, but it rejects every password on a host where the NSS library has no root certificates.
"""

import hashlib
import zlib
from base64 import b64decode
from pathlib import Path

from Cryptodome.Cipher import AES
from lxml import etree

from ....model.document import Document
from ....model.function import Work
from ..faults import damaged, password_fault
from .markup import MANIFEST, ODF_MANIFEST
from .package import open_package


def decrypt_odf(path: Path, document: Document, password: str, work: Work) -> Path:
    """Returns a decrypted copy, or the file itself if it is not encrypted with AES in the usual way."""
    with open_package(path, document, work.limits) as package:
        if ODF_MANIFEST not in package:
            return path
        manifest = package.xml(ODF_MANIFEST)
        entries = {entry: _encryption_scheme(entry) for entry in manifest.iterfind(f"*[{MANIFEST}encryption-data]")}
        if not entries or not all(each.get("algorithm-name", "").endswith("aes256-cbc") for each in entries.values()):
            return path
        try:
            size = sum(int(scheme["size"]) for scheme in entries.values())
            work.limits.enforce("unpacked_bytes", size, f"The content of '{document.name}'")
            for entry, scheme in entries.items():
                if (member := scheme["full-path"]) in package:
                    package.write(member, _decrypt(package.read(member), scheme, document.name, password))
                del entry[:], entry.attrib[f"{MANIFEST}size"]
        except (ValueError, LookupError, zlib.error):
            raise damaged(document.name, "OpenDocument file", "its encrypted content is not valid") from None
        package.write(ODF_MANIFEST, manifest)
        return package.save(work.scratch)


def _encryption_scheme(entry: etree.Element) -> dict[str, str]:
    """Returns the attributes of a manifest entry and of all elements in it."""
    return {key.removeprefix(MANIFEST): value for each in entry.iter() for key, value in each.items()}


def _decrypt(content: bytes, scheme: dict[str, str], name: str, password: str) -> bytes:
    def digest(attribute: str, data: bytes) -> bytes:
        return hashlib.new("sha256" if "sha256" in scheme.get(attribute, "") else "sha1", data).digest()

    start = digest("start-key-generation-name", password.encode())
    key = hashlib.pbkdf2_hmac("sha1", start, b64decode(scheme["salt"]), int(scheme["iteration-count"]), 32)
    cipher = AES.new(key, AES.MODE_CBC, b64decode(scheme["initialisation-vector"]))  # pyright: ignore[reportUnknownMemberType]
    padded = cipher.decrypt(content)
    packed = padded[: -padded[-1]]
    if digest("checksum-type", packed[:1024]) != b64decode(scheme["checksum"]):
        raise password_fault(name, password)
    return zlib.decompressobj(-15).decompress(packed, int(scheme["size"]) + 1)
