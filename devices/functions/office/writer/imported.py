"""The parts that a .docx file imports (`w:altChunk`): HTML, MHT, RTF, plain text or another Word file.

Programs that generate documents add such parts, and Word merges them in when it opens the file. LibreOffice skips most
of them. So the repair leaves a mark in the place of each, and the part is inserted there once the file is loaded.
"""

import base64
import email
import email.policy
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from lxml import etree, html

from .....model.document import Document, Finding
from .....model.function import Work
from ....formats.encodings import Decoder
from ....formats.media_types import MAIL, media_type_of
from ....formats.office.media_types import FILTERS
from ....formats.office.package import Package, opened_package
from ..libreoffice import LibreOffice
from ..repair import repaired
from ..source import link_not_fetched, read_source
from .docx import FILLER, IMPORT_MARK
from .search import find_all
from .wordml import headers_and_notes, main_part, new_paragraph, related_parts

_NOT_CONTENT = ("script", "link", "meta", "title", "xml", "iframe", "frame", "object", "embed", "applet", "select")


@dataclass
class Imports:
    """All the imported parts of one file."""

    parts: "dict[str, _Part | None]" = field(default_factory=dict[str, "_Part | None"])
    """By name. A part that is empty or cannot be shown is None."""
    text: str = ""
    findings: list[Finding] = field(default_factory=list[Finding])


@dataclass(frozen=True)
class _Part:
    path: Path
    options: dict[str, str]
    """How LibreOffice is to read it."""
    imports: Imports = field(default_factory=Imports)


def read_imports(package: Package | None, document: Document, work: Work, depth: int = 0) -> Imports:
    imports = Imports()
    if not package or not (main := main_part(package)):
        return imports
    stories = (main, *headers_and_notes(package, main))
    for name in dict.fromkeys(name for story in stories for name in related_parts(package, story, "aFChunk")):
        work.limits.enforce("archive_depth", depth + 1, f"The nesting of the parts that '{document.name}' imports")
        (part := Path(tempfile.mkdtemp(dir=work.scratch), "part")).write_bytes(package.read(name))
        imports.parts[name] = None
        if part.stat().st_size:
            _add(imports, name, part, document, work, depth)
    imports.findings = list(dict.fromkeys(imports.findings))
    return imports


def insert_imports(imports: Imports, office: LibreOffice, model: Any) -> None:
    if imports.parts:
        _insert(imports, office, model)
        for filler in find_all(FILLER, model):
            paragraph = filler.createEnumeration().nextElement()
            filler.setString("")
            if not paragraph.getString():
                paragraph.dispose()


def _insert(imports: Imports, office: LibreOffice, model: Any) -> None:
    """All the marks are cleared first, so that any that are found later came with a part."""
    marks = [(mark, mark.getString().removeprefix(IMPORT_MARK)) for mark in find_all(f"{IMPORT_MARK}.*", model)]
    for mark, _ in marks:
        mark.setString("")
    folder = Path(unquote(urlparse(str(model.getURL())).path)).parent  # LibreOffice may read no other.
    for mark, name in marks:
        if part := imports.parts.get(name):
            copy = shutil.copyfile(part.path, folder / part.path.parent.name)
            cursor = mark.getText().createTextCursorByRange(mark)
            cursor.insertDocumentFromURL(copy.as_uri(), office.properties(part.options))
            if part.imports.parts:
                _insert(part.imports, office, model)


def _add(imports: Imports, name: str, path: Path, document: Document, work: Work, depth: int) -> None:
    media_type = media_type_of(path, name)
    if media_type in FILTERS:
        document = document.with_facts(media_type=media_type)
        with opened_package(path, document, work.limits) as package:
            source, nested = read_source(path, package, document), read_imports(package, document, work, depth + 1)
            copy, findings = repaired(path, package, source, document, work)
        copy.replace(path)  # The next repair would overwrite the copy.
        path = _with_fillers(path, document, work)
        imports.parts[name] = _Part(path, {"FilterName": FILTERS[media_type]}, nested)
        imports.text += source.text + nested.text
        imports.findings += [*source.findings, *findings, *nested.findings]
    elif media_type in (MAIL, "text/html", "text/xml") or name.endswith((".htm", ".html")):
        content, decoder = path.read_bytes(), Decoder(name)
        markup, images = _unpacked(content, decoder) if media_type == MAIL else (decoder.decode(content), {})
        page = html.document_fromstring(b"<html>" + markup.encode(), html.HTMLParser(encoding="utf-8", huge_tree=True))
        etree.strip_elements(page, etree.Comment, *_NOT_CONTENT, with_tail=False)
        if not _embed_images(page, images):
            imports.findings.append(link_not_fetched(document.name))
        path.write_bytes(html.tostring(page, encoding="ascii", doctype="<!DOCTYPE html>"))
        imports.parts[name] = _Part(path, {"FilterName": "HTML (StarWriter)"})
        etree.strip_elements(page, "head", "style", with_tail=False)
        imports.text += "\n".join(map(str, page.itertext())) + "\n"
    elif media_type.startswith("text/"):
        path.write_text(text := Decoder(name).decode(path.read_bytes()), "utf-8")
        imports.parts[name] = _Part(path, {"FilterName": "Text (encoded)", "FilterOptions": "UTF8"})
        imports.text += f"{text}\n"
    else:
        message = f"'{document.name}' imports the part '{name}' ({media_type}), which cannot be shown."
        imports.findings.append(Finding("object-not-converted", message))


def _with_fillers(path: Path, document: Document, work: Work) -> Path:
    """If a section of an inserted file starts with a table, LibreOffice deletes the document's last paragraph."""
    with opened_package(path, document, work.limits) as package:
        if not package or not (main := main_part(package)):
            return path
        for table in (root := package.xml(main)).findall("{*}body/{*}tbl"):
            previous = next(table.itersiblings("{*}p", "{*}tbl", preceding=True), None)
            if previous is None or previous.find("{*}pPr/{*}sectPr") is not None:
                table.addprevious(new_paragraph(FILLER, root))
        package.write(main, root)
        return package.saved(path.parent)


def _unpacked(content: bytes, decoder: Decoder) -> tuple[str, dict[str, str]]:
    """The page in an MHT file, and each of its images as a data URL, by the addresses that the page may use."""
    parts = list(email.message_from_bytes(content, policy=email.policy.compat32).walk())
    markup, base = "", ""
    images: dict[str, str] = {}
    for part in parts:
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
    """Returns whether all the images were at hand. One that is not is replaced with its alternative text."""
    is_complete = True
    for image in list(page.iter("img")):
        address = image.get("src", "")
        if (url := images.get(address, address)).startswith("data:"):
            image.set("src", url)
        else:
            image.tag, image.text, is_complete = "span", image.get("alt"), False
    return is_complete
