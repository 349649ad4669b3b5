"""Repairs a .docx file."""

import re

from lxml import etree

from ....formats.office.markup import has_ancestor, relationship_id, remove, replace
from ....formats.office.package import Package
from .docx_fields import keep_stored_results
from .wordml import attribute, has_value_elsewhere, headers_and_notes, new_paragraph, qualified

IMPORT_MARK = "\ue000import:"
"""Begins the text that stands for an imported part. The part's name follows."""
FILLER = "\ue000filler"
"""The text of paragraphs that are removed once the parts are inserted. Without them, LibreOffice deletes others."""

_MAY_NEED_REPAIR = re.compile(rb"fldChar|fldSimple|sdtContent|altChunk|tblpPr|oMath>")
_WORD_AND_SPACE = re.compile(r"[a-z]{2} | [a-z]{2}")
_LINES_ON_A_PAGE, _CHARACTERS_IN_A_LINE = 40, 60


def repair(package: Package, main: str) -> None:
    others = headers_and_notes(package, main)
    _move_comments_to_body(package, main, others)
    for part in (main, *others):
        if _MAY_NEED_REPAIR.search(content := package.read(part)):
            root = package.xml(part)
            link_style = _default_character_style(package, main) if b"REF " in content else ""
            changed = keep_stored_values(root, link_style)
            changed |= _unfloat_long_tables(root)
            changed |= _protect_words_in_equations(root)
            changed |= _mark_imported_parts(package, part, root)
            if changed:
                package.write(part, root)


def keep_stored_values(root: etree.Element, link_style: str = "") -> bool:
    """Makes fields and content controls show their stored values. Returns whether anything was changed."""
    return _unwrap_content_controls(root) | _choose_default_entries(root) | keep_stored_results(root, link_style)


def _default_character_style(package: Package, main: str) -> str:
    for part in package.related(main, "styles").values():
        for style in package.xml(part).iterchildren("{*}style"):
            if attribute(style, "type") == "character" and attribute(style, "default") in ("1", "true"):
                return attribute(style, "styleId")
    return ""


def _unwrap_content_controls(root: etree.Element) -> bool:
    """Replaces controls with their content. LibreOffice would cut off long text, and format dates again."""
    controls = [control for control in root.iter("{*}sdt") if _holds_stored_value(control)]
    for control in controls:
        replace(control, control.findall("{*}sdtContent/*"))
    return bool(controls)


def _holds_stored_value(control: etree.Element) -> bool:
    # A building block, such as a table of contents, is not a value.
    return not has_value_elsewhere(control) and control.find("{*}sdtPr/{*}docPartObj") is None


def _choose_default_entries(root: etree.Element) -> bool:
    # A drop-down field in which nobody has chosen shows its default entry, but LibreOffice would show the first.
    defaults = [each.find("{*}default") for each in root.iter("{*}ddList") if each.find("{*}result") is None]
    defaults = [default for default in defaults if default is not None]
    for default in defaults:
        default.tag = qualified("result", default)
    return bool(defaults)


def _protect_words_in_equations(root: etree.Element) -> bool:
    # LibreOffice takes words such as "and", "in" and "over" for operators, unless they are marked as normal text.
    runs = [run for run in root.iterfind(".//{*}oMath//{*}r") if _WORD_AND_SPACE.search(run.findtext("{*}t") or "")]
    for run in runs:
        for properties in run.findall(qualified("rPr", run)):
            remove(properties)
        run.insert(0, properties := etree.Element(qualified("rPr", run)))
        etree.SubElement(properties, qualified("nor", run))
    return bool(runs)


def _unfloat_long_tables(root: etree.Element) -> bool:
    # LibreOffice before 7.6 cuts a floating table off at the end of its first page.
    positions = [each for each in root.iter("{*}tblpPr") if _estimated_lines(each) > _LINES_ON_A_PAGE]
    for position in positions:
        remove(position)
    return bool(positions)


def _estimated_lines(position: etree.Element) -> int:
    def lines_in(cell: etree.Element) -> int:
        lengths = (sum(len(text.text or "") for text in each.iter("{*}t")) for each in cell.iter("{*}p"))
        return sum(1 + length // _CHARACTERS_IN_A_LINE for length in lengths)

    rows = next(position.iterancestors("{*}tbl"), position).iterchildren("{*}tr")
    return sum(max(map(lines_in, row.iterchildren("{*}tc")), default=1) for row in rows)


def _mark_imported_parts(package: Package, part: str, root: etree.Element) -> bool:
    """Replaces each reference to an imported part with two paragraphs, which `imported_parts.py` finds by text."""
    if not (references := list(root.iter("{*}altChunk"))):
        return False
    targets = package.related(part, "aFChunk")
    for reference in references:
        if target := targets.get(relationship_id(reference)):
            replace(reference, [new_paragraph(IMPORT_MARK + target, root), new_paragraph(FILLER, root)])
    return True


def _move_comments_to_body(package: Package, main: str, parts: list[str]) -> None:
    # LibreOffice cannot load a file with a comment in a header, a footer or a note.
    references: list[etree.Element] = []
    for part in parts:
        if b"commentR" in package.read(part):
            root = package.xml(part)
            references += [each for each in root.iter("{*}commentReference") if not has_ancestor(each, "Fallback")]
            for each in list(root.iter("{*}commentRangeStart", "{*}commentRangeEnd", "{*}commentReference")):
                remove(each)
            package.write(part, root)
    if references and (paragraph := (root := package.xml(main)).find(".//{*}p")) is not None:
        for reference in references:
            etree.SubElement(paragraph, qualified("r", paragraph)).append(reference)
        package.write(main, root)
