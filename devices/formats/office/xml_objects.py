# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Finds the objects in Office Open XML, OpenDocument and Word 2003 XML. One that is only a picture is given as None."""

import base64
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import olefile
from lxml import etree

from ....model.limits import Limits
from . import flat_xml
from .media_types import ODF
from .ole import BROKEN_OLE, EmbeddedFile, file_in_object, inflated, is_picture
from .package import Package

_OOXML_TAGS = ("{*}OLEObject", "{*}objectEmbed", "{*}oleObj", "{*}oleObject")
_XLSB_OBJECT = re.compile(rb"\xff\x04[\x80-\xff]?[\0-\x7f]([\1\4])\0\0\0.{10}", re.DOTALL)
"""A BrtOleObject record of [MS-XLSB] with its aspect. Its program and its relationship follow, each after a length."""
_XLSB_HIDDEN_SHEET = re.compile(rb"\x9c\x01[\0-\x7f][\1\2]\0\0\0.{4}", re.DOTALL)
"""A BrtBundleSh record. Its relationship follows."""
_ICON_ASPECT = 4

_MANIFEST = "META-INF/manifest.xml"
_IN_MANIFEST = "{urn:oasis:names:tc:opendocument:xmlns:manifest:1.0}"
_ODF_DOCUMENTS = {f"{ODF}.text": "odt", f"{ODF}.spreadsheet": "ods", f"{ODF}.presentation": "odp"}
_FLAT_OBJECT = re.compile(rb"<(?:draw:object|w:docOleData)")


class _Reference(NamedTuple):
    relationship: str
    program: str
    as_icon: bool


def in_package(package: Package) -> Iterator[EmbeddedFile | None]:
    return _in_opendocument(package) if _MANIFEST in package else _in_open_xml(package)


def in_flat_file(path: Path, limits: Limits) -> Iterator[EmbeddedFile | None]:
    if not _FLAT_OBJECT.search(path.read_bytes()) or (root := flat_xml.parsed(path)) is None:
        return
    for element, as_icon in _odf_objects(root):
        if (inner := element.find("{*}document")) is None:
            yield file_in_object(_decoded(element.findtext("{*}binary-data")), as_icon)
        elif extension := _ODF_DOCUMENTS.get(_attributes(inner).get("mimetype", "")):
            read = partial(etree.tostring, inner, encoding="UTF-8", xml_declaration=True, with_tail=False)
            yield EmbeddedFile(f".f{extension}", read, in_place=not as_icon)
    # Word 2003 keeps all objects in one OLE file, with a compressed stream for each.
    if storage := _decoded(root.findtext("{*}docOleData/{*}binData")):
        with suppress(*BROKEN_OLE), olefile.OleFileIO(io.BytesIO(storage)) as ole:
            for stream, _, as_icon in _ooxml_references(root, "objectid"):
                if ole.exists(stream):
                    yield file_in_object(inflated(ole.openstream(stream).read(), limits), as_icon)


def _in_open_xml(package: Package) -> Iterator[EmbeddedFile | None]:
    if not package.names(r".*embeddings/.*"):
        return
    # Charts are left out, since what they embed is the sheet with their own data.
    members = set(package.names(r"(word|ppt/slides|xl/worksheets)/[^/]+\.(xml|bin)")) - _hidden_sheets(package)
    seen: set[str] = set()
    for member in sorted(members, key=_natural_order):
        embedded = (each for each in package.relationships(member) if each.kind in ("oleObject", "package"))
        targets = {each.id: each.target for each in embedded if not each.external and each.target in package}
        for relationship, program, as_icon in _references(package, member) if targets else ():
            target = targets.get(relationship)
            if not target or target in seen or (not as_icon and is_picture(program)):
                continue
            seen.add(target)
            if (extension := PurePosixPath(target).suffix) == ".bin":
                yield file_in_object(package.read(target), as_icon)
            else:
                yield EmbeddedFile(extension, partial(package.read, target), in_place=not as_icon)


def _hidden_sheets(package: Package) -> set[str]:
    if (workbook := "xl/workbook.xml") in package:
        sheets = map(_attributes, package.xml(workbook).iterfind("{*}sheets/{*}sheet"))
        hidden = {sheet.get("id") for sheet in sheets if sheet.get("state", "visible") != "visible"}
    elif (workbook := "xl/workbook.bin") in package:
        records = package.read(workbook)
        hidden = {_wide_string(records, found.end()) for found in _XLSB_HIDDEN_SHEET.finditer(records)}
    else:
        return set()
    return {each.target for each in package.relationships(workbook) if each.id in hidden}


def _references(package: Package, member: str) -> Iterator[_Reference]:
    if member.endswith(".bin"):
        for found in _XLSB_OBJECT.finditer(records := package.read(member)):
            program = _wide_string(records, found.end())
            relationship = _wide_string(records, found.end() + 4 + 2 * len(program))
            yield _Reference(relationship, program, ord(found[1]) == _ICON_ASPECT)
    elif (root := package.xml(member)).get("show") not in ("0", "false"):
        yield from _ooxml_references(root, "id")


def _ooxml_references(root: etree.Element, key: str) -> Iterator[_Reference]:
    """An object that was deleted while changes were tracked is left out."""
    for element in root.iter(*_OOXML_TAGS):
        if next(element.iterancestors("{*}del", "{*}moveFrom"), None) is None:
            values = _attributes(element)
            aspect = values.get("drawaspect") or values.get("dvaspect", "")
            as_icon = aspect.lower().endswith("icon") or values.get("showasicon") in ("1", "true")
            yield _Reference(values.get(key, ""), values.get("progid", ""), as_icon)


def _in_opendocument(package: Package) -> Iterator[EmbeddedFile | None]:
    """An OpenDocument object is a folder of the package. An OLE object is a file in it."""
    entries = map(_attributes, package.xml(_MANIFEST).iterchildren("{*}file-entry"))
    types = {each.get("full-path"): each.get("media-type", "") for each in entries if each.get("full-path") != "/"}
    if not any(kind in _ODF_DOCUMENTS or kind.endswith("oleobject") for kind in types.values()):
        return
    for member in package.names(r"(content|styles)\.xml"):
        for element, as_icon in _odf_objects(package.xml(member)):
            name = _attributes(element).get("href", "").removeprefix("#").removeprefix("./").rstrip("/")
            if extension := _ODF_DOCUMENTS.get(media_type := types.pop(f"{name}/", "")):
                read = partial(_folder_as_document, package, f"{name}/", media_type)
                yield EmbeddedFile(f".{extension}", read, in_place=not as_icon)
            elif types.pop(name, None) is not None and name in package:
                yield file_in_object(package.read(name), as_icon)


def _odf_objects(root: etree.Element) -> Iterator[tuple[etree.Element, bool]]:
    """Each object, and whether it is shown as an icon. The styles of its frame and its slide or sheet say how it is."""
    styles: dict[str, set[tuple[str, str]]] = {}
    for style in root.iterfind("{*}automatic-styles/{*}style"):
        properties = {item for each in style.iterchildren("*") for item in _attributes(each).items()}
        styles[_attributes(style).get("name", "")] = properties
    for element in root.iter("{*}object", "{*}object-ole"):
        owners = element.iterancestors("{*}frame", "{*}page", "{*}table")
        applied = {item for each in owners for item in styles.get(_attributes(each).get("style-name", ""), ())}
        is_hidden = applied & {("visibility", "hidden"), ("display", "false")}
        if not is_hidden and next(element.iterancestors("{*}object", "{*}deletion", "{*}notes"), None) is None:
            yield element, ("ole-draw-aspect", str(_ICON_ASPECT)) in applied


def _folder_as_document(package: Package, folder: str, media_type: str) -> bytes:
    manifest = package.xml(_MANIFEST)
    for entry in list(manifest):
        if (name := entry.get(f"{_IN_MANIFEST}full-path", "")).startswith(folder):
            entry.set(f"{_IN_MANIFEST}full-path", name.removeprefix(folder) or "/")
        else:
            manifest.remove(entry)
    members = {"mimetype": media_type.encode(), _MANIFEST: etree.tostring(manifest)}
    members |= {name.removeprefix(folder): package.read(name) for name in package.names(f"{re.escape(folder)}.*[^/]")}
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as document:
        for name, content in members.items():
            document.writestr(zipfile.ZipInfo(name), content)
    return saved.getvalue()


def _attributes(element: etree.Element) -> dict[str, str]:
    """By their names in lower case and without namespace, since the formats differ in little else."""
    return {key.rpartition("}")[2].lower(): value for key, value in element.items()}


def _wide_string(records: bytes, position: int) -> str:
    length = int.from_bytes(records[position : position + 4], "little")
    return records[position + 4 : position + 4 + 2 * min(length, 255)].decode("utf-16-le", "replace")


def _decoded(text: str | None) -> bytes:
    try:
        return base64.b64decode(text or "")
    except ValueError:
        return (text or "").encode()  # It then counts as a damaged object.


def _natural_order(name: str) -> tuple[bool, list[str]]:
    """A document's body comes before its footnotes, and slide 2 before slide 10."""
    return "document" not in name, [piece.zfill(9) for piece in re.split(r"(\d+)", name)]
