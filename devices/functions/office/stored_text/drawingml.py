"""Reads the text of the slides, charts and SmartArt in Office Open XML files, which all use the markup DrawingML."""

from collections.abc import Iterator

from lxml import etree

from ....formats.office.package import Package
from .text import SYMBOL_FONTS, StoredText


def read_slides(package: Package) -> StoredText:
    text = StoredText()
    for part in package.names(r"ppt/slides/slide\d+\.xml"):
        if (root := package.xml(part)).get("show") not in ("0", "false"):
            etree.strip_elements(root, "{*}Fallback")
            remove_word_art(root)
            text.shown += _paragraphs(root)
            text.shown += graphics_text(package, part, root)
    return text


def graphics_text(package: Package, part: str, root: etree.Element) -> Iterator[str]:
    """Yields the titles of the charts that `root` refers to, and the text of its SmartArt."""
    used = {value for each in root.iter("{*}chart", "{*}relIds") for value in each.attrib.values()}
    if not used:
        return
    for key, diagram in package.related(part, "diagramData").items():
        for point in package.xml(diagram).iterfind("{*}ptLst/{*}pt") if key in used else ():
            yield from _paragraphs(point)
    for key, chart in package.related(part, "chart").items():
        for title in package.xml(chart).iter("{*}title") if key in used else ():
            if not title.xpath("../*[local-name() = 'delete'][@val = '1' or @val = 'true']"):
                yield from _paragraphs(title)


def remove_word_art(root: etree.Element) -> None:
    """Removes WordArt, whose letters are drawn as shapes and so are not text in the PDF."""
    for warp in list(root.iter("{*}prstTxWarp")):
        if warp.get("prst") != "textNoShape":
            next(warp.iterancestors("{*}sp", "{*}wsp"), warp).clear()


def _paragraphs(root: etree.Element) -> Iterator[str]:
    """Yields the text of the paragraphs without their fields, since slide numbers and automatic dates change."""
    for paragraph in root.iter("{*}p"):
        for child in paragraph.iterchildren("{*}r", "{*}br", "{*}fld"):
            font = child.find("{*}rPr/{*}latin")
            is_symbol = font is not None and font.get("typeface", "").lower().startswith(SYMBOL_FONTS)
            yield (child.findtext("{*}t") or "") if str(child.tag).endswith("}r") and not is_symbol else " "
        yield "\n"
