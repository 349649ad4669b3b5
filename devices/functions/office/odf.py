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
from ....model.limits import Limits
from ..inspect.faults import locked

_MANIFEST = "META-INF/manifest.xml"
_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:manifest:1.0}"


def decrypted(path: Path, target: Path, name: str, password: str, limits: Limits) -> Path:
    """A plain copy; or the file itself, if it is not encrypted with AES in the usual way."""
    with zipfile.ZipFile(path) as package:
        if _MANIFEST not in package.namelist():
            return path
        manifest = xml.parse(package.read(_MANIFEST), f"The manifest of '{name}'")
        entries = {entry.get(f"{_NAMESPACE}full-path"): entry for entry in manifest if len(entry)}
        schemes = {member: _attributes(entry) for member, entry in entries.items()}
        if not schemes or not all(each.get("algorithm-name", "").endswith("aes256-cbc") for each in schemes.values()):
            return path
        size = sum(int(each["size"]) for each in schemes.values()) + sum(each.file_size for each in package.infolist())
        limits.enforce("unpacked_bytes", size, f"The content of '{name}'")
        for entry in entries.values():
            del entry[:], entry.attrib[f"{_NAMESPACE}size"]
        with zipfile.ZipFile(target, "w") as plain:
            for member in package.namelist():
                content = etree.tostring(manifest) if member == _MANIFEST else package.read(member)
                plain.writestr(
                    member, _decrypt(content, schemes[member], name, password) if member in schemes else content
                )
    return target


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
        raise locked(name, password)
    return zlib.decompressobj(-15).decompress(packed, int(scheme["size"]) + 1)
