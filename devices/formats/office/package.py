"""Reads and edits the zip archive of an Office Open XML or OpenDocument file.

The edits are saved in a copy, which is what LibreOffice loads. A file that needs no edit is never copied.
"""

import io
import posixpath
import re
import shutil
import uuid
import zipfile
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from ....model.document import Document
from ....model.limits import Limits
from ..faults import BROKEN_ZIP, damaged
from .markup import PARSER, RELATIONSHIPS_URI


class Package:
    def __init__(self, path: Path, archive: zipfile.ZipFile, document: Document) -> None:
        self._path, self._archive, self._document = path, archive, document
        self._stored = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
        self._changed: dict[str, bytes] = {}
        self._removed = False

    def __bool__(self) -> bool:
        return bool(self._stored)

    def __contains__(self, name: str) -> bool:
        return name in self._stored or name in self._changed

    def names(self, pattern: str = ".*") -> list[str]:
        """Returns the names of the members that match a regular expression."""
        return list(filter(re.compile(pattern).fullmatch, self._stored | self._changed))

    def read(self, name: str) -> bytes:
        """Returns the content of a member. It is empty if there is no such member."""
        if name in self._changed:
            return self._changed[name]
        with _catch_damage(self._document):
            return self._archive.read(self._stored[name]) if name in self._stored else b""

    def search(self, names: str, pattern: re.Pattern[bytes]) -> bool:
        """Returns whether `pattern` occurs in any member whose name matches the regular expression `names`."""
        return any(pattern.search(self.read(name)) for name in self.names(names))

    def xml(self, name: str) -> etree.Element:
        """Parses a member. This is slow, so first search the result of `read` for what needs a repair."""
        with _catch_damage(self._document):
            return etree.fromstring(self.read(name), PARSER)

    def related(self, name: str, *kinds: str, even_missing: bool = False) -> dict[str, str]:
        """Returns the members that an Office Open XML member refers to, by relationship ID.

        The empty name stands for the package itself. `kinds`, if given, selects the relationships by the last word of
        their type, such as `image` or `chart`.
        """
        listing = _relationships_member(name)
        targets = {
            each.get("Id", ""): _resolve(each.get("Target", ""), name)
            for each in (self.xml(listing).iterchildren("{*}Relationship") if listing in self else ())
            if each.get("TargetMode") != "External" and (not kinds or each.get("Type", "").rpartition("/")[2] in kinds)
        }
        return {key: target for key, target in targets.items() if even_missing or target in self}

    def relate(self, name: str, kind: str, target: str) -> str:
        """Adds a relationship to a member that has some already, and returns its identifier."""
        root = self.xml(_relationships_member(name))
        attributes = {"Id": f"added{len(root)}", "Type": f"{RELATIONSHIPS_URI}/{kind}", "Target": f"/{target}"}
        etree.SubElement(root, str(root.tag).removesuffix("s"), attributes)
        self.write(_relationships_member(name), root)
        return attributes["Id"]

    def write(self, name: str, content: bytes | etree.Element) -> None:
        if not isinstance(content, bytes):
            content = etree.tostring(content, xml_declaration=True, encoding="UTF-8", standalone=True)
        self._changed[name] = content

    def update(self, name: str, change: Callable[[bytes], bytes]) -> None:
        """Applies `change` to a member, and stores the result if it differs."""
        if (changed := change(original := self.read(name))) != original:
            self.write(name, changed)

    def remove(self, name: str) -> None:
        self._stored.pop(name, None)
        self._changed.pop(name, None)
        self._removed = True

    def save(self, folder: Path) -> Path:
        """Returns the path of the edited file. The copy is not compressed, since it is read only once."""
        if not self._changed and not self._removed:
            return self._path
        with zipfile.ZipFile(path := new_path(folder), "w") as copy, _catch_damage(self._document):
            for name in self.names():
                if name in self._changed:
                    copy.writestr(name, self._changed[name])
                elif not name.endswith("/"):
                    with self._archive.open(self._stored[name]) as source, copy.open(name, "w") as target:
                        shutil.copyfileobj(source, target)
        return path


@contextmanager
def open_package(path: Path, document: Document, limits: Limits) -> Generator[Package]:
    """Opens the archive of an office file. For a format that is not a zip archive, the package is empty."""
    with path.open("rb") as stream:
        with _catch_damage(document):
            archive = zipfile.ZipFile(stream) if stream.read(2) == b"PK" else zipfile.ZipFile(io.BytesIO(), "w")
        with archive:
            size = sum(member.file_size for member in archive.infolist())
            limits.enforce("unpacked_bytes", size, f"The content of '{document.name}'")
            yield Package(path, archive, document)


def new_path(folder: Path) -> Path:
    """Returns an unused path for a copy. A file and those embedded in it may each need several copies at once."""
    return folder / uuid.uuid4().hex


def _resolve(target: str, source: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(source), unquote(target))).lstrip("/")


def _relationships_member(name: str) -> str:
    folder, file = posixpath.split(name)
    return posixpath.join(folder, "_rels", f"{file}.rels")


@contextmanager
def _catch_damage(document: Document) -> Generator[None]:
    try:
        yield
    except (*BROKEN_ZIP, etree.XMLSyntaxError) as error:
        cause = "it is cut short" if "not a zip" in str(error) else "one of its parts cannot be unpacked"
        if isinstance(error, etree.XMLSyntaxError):
            cause = "one of its parts is not well-formed XML"
        raise damaged(document.name, f"office file ({document.media_type})", cause) from None
