"""An Office Open XML or OpenDocument file, which is a zip archive, opened so that its members can be changed.

The changes go into a copy, which is what LibreOffice loads. A file that needs no change is never copied.
"""

import posixpath
import re
import shutil
import zipfile
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from ....model.document import Document
from ....model.limits import Limits
from ..faults import BROKEN_ZIP, damaged

_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True, collect_ids=False)
"""LibreOffice sometimes gives two elements the same `xml:id`, which would be an error if they were collected."""
_RELATIONSHIP_TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@dataclass(frozen=True)
class Relationship:
    id: str
    kind: str
    """The last word of its type, such as `image` or `chart`."""
    target: str
    """The name of a member or, if it is external, an address."""
    external: bool


class Package:
    def __init__(self, path: Path, archive: zipfile.ZipFile, document: Document) -> None:
        self._path, self._archive, self._document = path, archive, document
        self._stored = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
        self._changed: dict[str, bytes] = {}
        self._removed = False
        self._relationships: dict[str, list[Relationship]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._stored or name in self._changed

    def names(self, pattern: str = ".*") -> list[str]:
        """The names of the members that match a regular expression."""
        return list(filter(re.compile(pattern).fullmatch, self._stored | self._changed))

    def read(self, name: str) -> bytes:
        if name in self._changed:
            return self._changed[name]
        with _reading(self._document):
            return self._archive.read(self._stored[name])

    def xml(self, name: str) -> etree.Element:
        """Parsing is slow, so first look in `read(name)` whether the member has anything to repair."""
        with _reading(self._document):
            return etree.fromstring(self.read(name), _PARSER)

    def relationships(self, name: str) -> list[Relationship]:
        """What a member of an Office Open XML file refers to. The empty name stands for the file itself."""
        if (listing := _listing_of(name)) not in self:
            return []
        if listing not in self._relationships:
            elements = self.xml(listing).iterchildren("{*}Relationship")
            self._relationships[listing] = [_relationship(element, name) for element in elements]
        return self._relationships[listing]

    def relate(self, name: str, kind: str, target: str) -> str:
        """Adds a relationship to a member that has some already, and returns its identifier."""
        root = self.xml(_listing_of(name))
        attributes = {"Id": f"added{len(root)}", "Type": f"{_RELATIONSHIP_TYPES}/{kind}", "Target": f"/{target}"}
        etree.SubElement(root, str(root.tag).removesuffix("s"), attributes)
        self.write(_listing_of(name), root)
        return attributes["Id"]

    def write(self, name: str, content: bytes | etree.Element) -> None:
        if not isinstance(content, bytes):
            content = etree.tostring(content, xml_declaration=True, encoding="UTF-8", standalone=True)
        self._changed[name] = content
        self._relationships.pop(name, None)

    def remove(self, name: str) -> None:
        self._stored.pop(name, None)
        self._changed.pop(name, None)
        self._removed = True

    def saved(self, folder: Path) -> Path:
        """The file with its changes. The copy is not compressed, since it is read only once."""
        if not self._changed and not self._removed:
            return self._path
        with zipfile.ZipFile(path := folder / "repaired", "w") as copy, _reading(self._document):
            for name in self.names():
                if name in self._changed:
                    copy.writestr(name, self._changed[name])
                elif not name.endswith("/"):
                    with self._archive.open(self._stored[name]) as source, copy.open(name, "w") as target:
                        shutil.copyfileobj(source, target)
        return path


@contextmanager
def opened_package(path: Path, document: Document, limits: Limits) -> Generator[Package | None]:
    """Gives None for the formats that are not zip archives."""
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            yield None
            return
        with _reading(document):
            archive = zipfile.ZipFile(stream)
        size = sum(member.file_size for member in archive.infolist())
        limits.enforce("unpacked_bytes", size, f"The content of '{document.name}'")
        yield Package(path, archive, document)


def _relationship(element: etree.Element, source: str) -> Relationship:
    target, external = element.get("Target", ""), element.get("TargetMode") == "External"
    if not external:
        target = posixpath.normpath(posixpath.join("/", posixpath.dirname(source), unquote(target))).lstrip("/")
    return Relationship(element.get("Id", ""), posixpath.basename(element.get("Type", "")), target, external)


def _listing_of(name: str) -> str:
    folder, file = posixpath.split(name)
    return posixpath.join(folder, "_rels", f"{file}.rels")


@contextmanager
def _reading(document: Document) -> Generator[None]:
    try:
        yield
    except (*BROKEN_ZIP, etree.XMLSyntaxError) as error:
        cause = "it is cut short" if "not a zip" in str(error) else error
        raise damaged(document.name, f"office file ({document.media_type})", cause) from None
