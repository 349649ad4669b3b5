"""Inserts the parts that a .docx file imports (`w:altChunk`): HTML, MHT, RTF, plain text or another Word file.

Programs that generate documents add such parts, and Word merges them in when it opens the file. LibreOffice skips most
of them. So the repair leaves a mark in the place of each, and the part is inserted there once the file is loaded.
"""

import base64
import email
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from lxml import etree, html

from ....formats.encodings import Decoder
from ....formats.media_types import MAIL, media_type_of
from ....formats.office.media_types import FILTERS
from ....formats.office.package import Package, new_path
from ..libreoffice import LibreOffice
from ..office_file import OfficeFile, open_office_file
from ..repairs.steps import repair_file
from ..stored_text.reading import read_stored_text, report_link_not_fetched
from ..uno_objects import find_all
from .docx import FILLER, IMPORT_MARK
from .wordml import headers_and_notes, main_part, new_paragraph

_NOT_CONTENT = ("script", "link", "meta", "title", "xml", "iframe", "frame", "object", "embed", "applet", "select")


@dataclass
class ImportedParts:
    parts: "dict[str, _ImportedPart | None]" = field(default_factory=dict[str, "_ImportedPart | None"])
    """The parts by name. One that is empty or cannot be shown is None."""
    text: str = ""


@dataclass(frozen=True)
class _ImportedPart:
    path: Path
    options: dict[str, str]
    """The options with which LibreOffice loads it."""
    imports: ImportedParts = field(default_factory=ImportedParts)


def read_imports(file: OfficeFile, depth: int = 0) -> ImportedParts:
    imports, package = ImportedParts(), file.package
    stories = (main, *headers_and_notes(package, main)) if (main := main_part(package)) else ()
    for name in dict.fromkeys(name for story in stories for name in package.related(story, "aFChunk").values()):
        file.work.limits.enforce("archive_depth", depth + 1, f"The nesting of the parts that '{file.name}' imports")
        imports.parts[name] = None
        if (path := new_path(file.work.scratch)).write_bytes(package.read(name)):
            _prepare_part(imports, name, path, file, depth)
    return imports


def insert_imports(imports: ImportedParts, office: LibreOffice, model: Any) -> None:
    if imports.parts:
        _insert(imports, office, model)
        for filler in find_all(FILLER, model):
            paragraph = filler.createEnumeration().nextElement()
            filler.setString("")
            if not paragraph.getString():
                paragraph.dispose()


def _insert(imports: ImportedParts, office: LibreOffice, model: Any) -> None:
    # All the marks are cleared first, so that any that are found later came with a part.
    marks = [(mark, mark.getString().removeprefix(IMPORT_MARK)) for mark in find_all(f"{IMPORT_MARK}.*", model)]
    for mark, _ in marks:
        mark.setString("")
    folder = Path(unquote(urlparse(str(model.getURL())).path)).parent  # LibreOffice may read no other.
    for mark, name in marks:
        if part := imports.parts.get(name):
            copy = shutil.copyfile(part.path, folder / part.path.name)
            cursor = mark.getText().createTextCursorByRange(mark)
            cursor.insertDocumentFromURL(copy.as_uri(), office.properties(part.options))
            if part.imports.parts:
                _insert(part.imports, office, model)


def _prepare_part(imports: ImportedParts, name: str, path: Path, file: OfficeFile, depth: int) -> None:
    media_type = media_type_of(path, name)
    if media_type in FILTERS:
        with open_office_file(path, file.document.with_facts(media_type=media_type), file.work) as part:
            text, nested = read_stored_text(part), read_imports(part, depth + 1)
            repair_file(part)
            _add_fillers(part.package)
            part.save_package()
        imports.parts[name] = _ImportedPart(part.path, {"FilterName": FILTERS[media_type]}, nested)
        imports.text += text + nested.text
        file.findings += part.findings
    elif media_type in (MAIL, "text/html", "text/xml") or name.endswith((".htm", ".html")):
        content, decoder = path.read_bytes(), Decoder(name)
        markup, images = _read_mht(content, decoder) if media_type == MAIL else (decoder.decode(content), {})
        page = html.document_fromstring(b"<html>" + markup.encode(), html.HTMLParser(encoding="utf-8", huge_tree=True))
        etree.strip_elements(page, etree.Comment, *_NOT_CONTENT, with_tail=False)
        if not _embed_images(page, images):
            report_link_not_fetched(file)
        path.write_bytes(html.tostring(page, encoding="ascii", doctype="<!DOCTYPE html>"))
        imports.parts[name] = _ImportedPart(path, {"FilterName": "HTML (StarWriter)"})
        etree.strip_elements(page, "head", "style", with_tail=False)
        imports.text += "\n".join(map(str, page.itertext())) + "\n"
    elif media_type.startswith("text/"):
        path.write_text(text := Decoder(name).decode(path.read_bytes()), "utf-8")
        imports.parts[name] = _ImportedPart(path, {"FilterName": "Text (encoded)", "FilterOptions": "UTF8"})
        imports.text += f"{text}\n"
    else:
        message = f"'{file.name}' imports the part '{name}' ({media_type}), which cannot be shown."
        file.report("object-not-converted", message)


def _add_fillers(package: Package) -> None:
    """Puts a paragraph before each table that starts a section. LibreOffice would otherwise delete the last one."""
    if main := main_part(package):
        for table in (root := package.xml(main)).findall("{*}body/{*}tbl"):
            previous = next(table.itersiblings("{*}p", "{*}tbl", preceding=True), None)
            if previous is None or previous.find("{*}pPr/{*}sectPr") is not None:
                table.addprevious(new_paragraph(FILLER, root))
        package.write(main, root)


def _read_mht(content: bytes, decoder: Decoder) -> tuple[str, dict[str, str]]:
    """Returns the page in an MHT file, and its images as data URLs by the addresses that the page may use."""
    markup, base = "", ""
    images: dict[str, str] = {}
    for part in email.message_from_bytes(content).walk():
        if not isinstance(data := part.get_payload(decode=True), bytes):
            continue
        location = "".join(str(part.get("Content-Location", "")).split())
        if part.get_content_maintype() != "text":
            url = f"data:{part.get_content_type()};base64,{base64.b64encode(data).decode()}"
            addresses = location, location.removeprefix(base), f"cid:{str(part.get('Content-ID', '')).strip('<> ')}"
            images |= dict.fromkeys(addresses, url)
        elif not markup:
            markup, base = decoder.decode(data, part.get_content_charset() or ""), location[: location.rfind("/") + 1]
    return markup, images


def _embed_images(page: html.HtmlElement, images: dict[str, str]) -> bool:
    """Embeds the images, and returns whether all were found. A missing one is replaced with its alternative text."""
    is_complete = True
    for image in list(page.iter("img")):
        address = image.get("src", "")
        if (url := images.get(address, address)).startswith("data:"):
            image.set("src", url)
        else:
            image.tag, image.text, is_complete = "span", image.get("alt"), False
    return is_complete
