"""Finds the objects in Office Open XML, OpenDocument and Word 2003 XML files.

The functions yield None for an object that is only a picture.
"""

import base64
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lxml import etree

from .....model.limits import Limits
from ..compound_file import BROKEN_OLE, CompoundFile
from ..flat_xml import parse_flat_xml
from ..markup import MANIFEST, ODF_CONTENT_AND_STYLES, ODF_MANIFEST, has_ancestor
from ..media_types import ODF
from ..package import Package
from ..records import read_wide_string
from .ole_objects import OfficeObjectFile, decompress_object, file_in_object, is_picture

_OOXML_TAGS = ("{*}OLEObject", "{*}objectEmbed", "{*}oleObj", "{*}oleObject")
_XLSB_OBJECT = re.compile(rb"\xff\x04[\x80-\xff]?[\0-\x7f]([\1\4])\0\0\0.{10}", re.DOTALL)
"""A BrtOleObject record of [MS-XLSB] with its aspect. Its program and its relationship follow, each after a length."""
_XLSB_HIDDEN_SHEET = re.compile(rb"\x9c\x01[\0-\x7f][\1\2]\0\0\0.{4}", re.DOTALL)
"""A BrtBundleSh record. Its relationship follows."""
_ICON_ASPECT = 4

_ODF_DOCUMENTS = {f"{ODF}.text": "odt", f"{ODF}.spreadsheet": "ods", f"{ODF}.presentation": "odp"}
_FLAT_OBJECT = re.compile(rb"<(?:draw:object|w:docOleData)")


class _ObjectReference(NamedTuple):
    relationship: str
    program: str
    as_icon: bool


def objects_in_package(package: Package) -> Iterator[OfficeObjectFile | None]:
    return _objects_in_odf(package) if ODF_MANIFEST in package else _objects_in_ooxml(package)


def objects_in_flat_xml(path: Path, limits: Limits) -> Iterator[OfficeObjectFile | None]:
    if not _FLAT_OBJECT.search(path.read_bytes()) or (root := parse_flat_xml(path)) is None:
        return
    for element, as_icon in _odf_objects(root):
        if (inner := element.find("{*}document")) is None:
            yield file_in_object(_decode_base64(element.findtext("{*}binary-data")), as_icon)
        elif extension := _ODF_DOCUMENTS.get(_attributes(inner).get("mimetype", "")):
            read = partial(etree.tostring, inner, encoding="UTF-8", xml_declaration=True, with_tail=False)
            yield OfficeObjectFile(f".f{extension}", read, in_place=not as_icon)
    # Word 2003 keeps all objects in one OLE file, with a compressed stream for each.
    if storage := _decode_base64(root.findtext("{*}docOleData/{*}binData")):
        with suppress(*BROKEN_OLE), CompoundFile(storage) as ole:
            for stream, _, as_icon in _ooxml_references(root, "objectid"):
                yield file_in_object(decompress_object(ole.read_stream(stream), limits), as_icon)


def _objects_in_ooxml(package: Package) -> Iterator[OfficeObjectFile | None]:
    if not package.names(r".*embeddings/.*"):
        return
    # Charts are left out, since what they embed is the sheet with their own data.
    members = set(package.names(r"(word|ppt/slides|xl/worksheets)/[^/]+\.(xml|bin)")) - _hidden_sheets(package)
    seen: set[str] = set()
    for member in sorted(members, key=_natural_order):
        targets = package.related(member, "oleObject", "package")
        for relationship, program, as_icon in _references(package, member) if targets else ():
            target = targets.get(relationship)
            if not target or target in seen or (not as_icon and is_picture(program)):
                continue
            seen.add(target)
            if (extension := PurePosixPath(target).suffix) == ".bin":
                yield file_in_object(package.read(target), as_icon)
            else:
                yield OfficeObjectFile(extension, partial(package.read, target), in_place=not as_icon)


def _hidden_sheets(package: Package) -> set[str]:
    if (workbook := "xl/workbook.xml") in package:
        sheets = map(_attributes, package.xml(workbook).iterfind("{*}sheets/{*}sheet"))
        hidden = {sheet.get("id") for sheet in sheets if sheet.get("state", "visible") != "visible"}
    elif (workbook := "xl/workbook.bin") in package:
        hidden = {strings[0] for _, strings in _xlsb_records(package.read(workbook), _XLSB_HIDDEN_SHEET)}
    else:
        return set()
    return {target for key, target in package.related(workbook).items() if key in hidden}


def _references(package: Package, member: str) -> Iterator[_ObjectReference]:
    if member.endswith(".bin"):
        for found, (program, relationship) in _xlsb_records(package.read(member), _XLSB_OBJECT):
            yield _ObjectReference(relationship, program, ord(found[1]) == _ICON_ASPECT)
    elif (root := package.xml(member)).get("show") not in ("0", "false"):
        yield from _ooxml_references(root, "id")


def _xlsb_records(records: bytes, pattern: re.Pattern[bytes]) -> Iterator[tuple[re.Match[bytes], list[str]]]:
    """Yields each match of `pattern` with the two strings that follow it."""
    stream = io.BytesIO(records)
    for found in pattern.finditer(records):
        stream.seek(found.end())
        yield found, [read_wide_string(stream, max_length=255) for _ in range(2)]


def _ooxml_references(root: etree.Element, key: str) -> Iterator[_ObjectReference]:
    """Yields the references to objects, except those that were deleted while changes were tracked."""
    for element in root.iter(*_OOXML_TAGS):
        if not has_ancestor(element, "del", "moveFrom"):
            values = _attributes(element)
            aspect = values.get("drawaspect") or values.get("dvaspect", "")
            as_icon = aspect.lower().endswith("icon") or values.get("showasicon") in ("1", "true")
            yield _ObjectReference(values.get(key, ""), values.get("progid", ""), as_icon)


def _objects_in_odf(package: Package) -> Iterator[OfficeObjectFile | None]:
    # An OpenDocument object is a folder of the package. An OLE object is a file in it.
    entries = map(_attributes, package.xml(ODF_MANIFEST).iterchildren("{*}file-entry"))
    types = {each.get("full-path"): each.get("media-type", "") for each in entries if each.get("full-path") != "/"}
    if not any(kind in _ODF_DOCUMENTS or kind.endswith("oleobject") for kind in types.values()):
        return
    for member in package.names(ODF_CONTENT_AND_STYLES):
        for element, as_icon in _odf_objects(package.xml(member)):
            name = _attributes(element).get("href", "").removeprefix("#").removeprefix("./").rstrip("/")
            if extension := _ODF_DOCUMENTS.get(media_type := types.pop(f"{name}/", "")):
                read = partial(_folder_as_document, package, f"{name}/", media_type)
                yield OfficeObjectFile(f".{extension}", read, in_place=not as_icon)
            elif types.pop(name, None) is not None and name in package:
                yield file_in_object(package.read(name), as_icon)


def _odf_objects(root: etree.Element) -> Iterator[tuple[etree.Element, bool]]:
    """Yields each visible object and whether it is an icon, according to the styles of its frame, slide or sheet."""
    styles: dict[str, set[tuple[str, str]]] = {}
    for style in root.iterfind("{*}automatic-styles/{*}style"):
        properties = {item for each in style.iterchildren("*") for item in _attributes(each).items()}
        styles[_attributes(style).get("name", "")] = properties
    for element in root.iter("{*}object", "{*}object-ole"):
        owners = element.iterancestors("{*}frame", "{*}page", "{*}table")
        applied = {item for each in owners for item in styles.get(_attributes(each).get("style-name", ""), ())}
        is_hidden = applied & {("visibility", "hidden"), ("display", "false")}
        if not is_hidden and not has_ancestor(element, "object", "deletion", "notes"):
            yield element, ("ole-draw-aspect", str(_ICON_ASPECT)) in applied


def _folder_as_document(package: Package, folder: str, media_type: str) -> bytes:
    manifest = package.xml(ODF_MANIFEST)
    for entry in list(manifest):
        if (name := entry.get(f"{MANIFEST}full-path", "")).startswith(folder):
            entry.set(f"{MANIFEST}full-path", name.removeprefix(folder) or "/")
        else:
            manifest.remove(entry)
    members = {"mimetype": media_type.encode(), ODF_MANIFEST: etree.tostring(manifest)}
    members |= {name.removeprefix(folder): package.read(name) for name in package.names(f"{re.escape(folder)}.*[^/]")}
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as document:
        for name, content in members.items():
            document.writestr(zipfile.ZipInfo(name), content)
    return saved.getvalue()


def _attributes(element: etree.Element) -> dict[str, str]:
    """Returns the attributes by local name in lower case, which hides most differences between the formats."""
    return {key.rpartition("}")[2].lower(): value for key, value in element.items()}


def _decode_base64(text: str | None) -> bytes:
    try:
        return base64.b64decode(text or "")
    except ValueError:
        return (text or "").encode()  # It then counts as a damaged object.


def _natural_order(name: str) -> tuple[bool, list[str]]:
    """Returns a sort key that puts a document's body before its footnotes, and slide 2 before slide 10."""
    return "document" not in name, [piece.zfill(9) for piece in re.split(r"(\d+)", name)]
