"""Decrypts OpenDocument packages (OpenDocument 1.2, part 3, section 3.4).

LibreOffice can, but on a host whose NSS lacks its root certificates it takes every password for a wrong one.
"""

import hashlib
import zipfile
import zlib
from base64 import b64decode
from pathlib import Path

from Cryptodome.Cipher import AES
from lxml import etree

from ....model import xml
from ....model.function import Work
from ..faults import BROKEN_ZIP, damaged, password_fault

_MANIFEST = "META-INF/manifest.xml"
_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:manifest:1.0}"


def decrypted(path: Path, name: str, password: str, work: Work) -> Path:
    """A plain copy; or the file itself, if it is not encrypted with AES in the usual way."""
    if not zipfile.is_zipfile(path):
        return path
    target = work.scratch / "decrypted"
    try:
        with zipfile.ZipFile(path) as package:
            manifest, schemes = _take_schemes(package, name)
            if not schemes or not all(map(_is_aes, schemes.values())):
                return path
            size = sum(int(scheme["size"]) for scheme in schemes.values())
            size += sum(member.file_size for member in package.infolist())
            work.limits.enforce("unpacked_bytes", size, f"The content of '{name}'")
            with zipfile.ZipFile(target, "w") as plain:
                for member in package.namelist():
                    content = manifest if member == _MANIFEST else package.read(member)
                    if member in schemes:
                        content = _decrypt(content, schemes[member], name, password)
                    plain.writestr(member, content)
    except (*BROKEN_ZIP, LookupError) as error:
        raise damaged(name, "OpenDocument file", error) from None
    return target


def _take_schemes(package: zipfile.ZipFile, name: str) -> tuple[bytes, dict[str, dict[str, str]]]:
    """The manifest as a plain package has it, and what it said about each encrypted member."""
    if _MANIFEST not in package.namelist():
        return b"", {}
    manifest = xml.parse(package.read(_MANIFEST), f"The manifest of '{name}'")
    schemes: dict[str, dict[str, str]] = {}
    for entry in manifest.iterfind(f"*[{_NAMESPACE}encryption-data]"):
        scheme = _attributes(entry)
        schemes[scheme["full-path"]] = scheme
        del entry[:], entry.attrib[f"{_NAMESPACE}size"]
    return etree.tostring(manifest), schemes


def _is_aes(scheme: dict[str, str]) -> bool:
    return scheme.get("algorithm-name", "").endswith("aes256-cbc")


def _attributes(entry: xml.Element) -> dict[str, str]:
    return {
        str(key).removeprefix(_NAMESPACE): str(value) for each in entry.iter() for key, value in each.attrib.items()
    }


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
