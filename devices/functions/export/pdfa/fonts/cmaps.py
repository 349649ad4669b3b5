"""Checks and builds the CMaps of composite fonts (6.2.11.3)."""

import re
import zlib
from collections.abc import Iterable
from itertools import groupby

import pikepdf
from pikepdf import Dictionary, Name, Object, Stream

from .....formats.pdf.objects import at, data_of, name_of, number, text_of
from .usage import descendant

Collection = tuple[str, str, int]
"""The registry, ordering and supplement that say what a font's CIDs mean."""

_ENTRIES_PER_BLOCK = 100


def collection_of(holder: Object) -> Collection:
    info = at(holder, "/CIDSystemInfo")
    return text_of(at(info, "/Registry")), text_of(at(info, "/Ordering")), int(number(at(info, "/Supplement")))


def as_dictionary(collection: Collection) -> Object:
    return Dictionary(Registry=collection[0], Ordering=collection[1], Supplement=collection[2])


def has_allowed_cmap(font: Object) -> bool:
    # Most predefined CMaps are allowed too, but we embed them anyway, so that viewers need no language pack.
    cmap = font.get("/Encoding")
    if not isinstance(cmap, Stream):
        return name_of(cmap) in ("/Identity-H", "/Identity-V")
    data = data_of(cmap)
    mode = int(match[1]) if (match := re.search(rb"/WMode\s+(\d)", data)) else 0
    stands_alone = b"usecmap" not in data and "/UseCMap" not in cmap
    collection = collection_of(cmap)
    collection_matches = all(collection[:2]) and collection == collection_of(descendant(font))
    return stands_alone and mode == cmap.get("/WMode", 0) and collection_matches


def encoding(pdf: pikepdf.Pdf, cids: dict[bytes, int], collection: Collection, is_vertical: bool) -> Object:
    """Returns a CMap from these codes to their CIDs."""
    lines = [f"<{code.hex()}> {cid}" for code, cid in cids.items()]
    name = f"Subset-{zlib.crc32(''.join(lines).encode()):08x}"
    body = f"/CMapType 1 def\n/WMode {is_vertical:d} def\n{_code_spaces(cids)}{_blocks('cidchar', lines)}"
    cmap = pdf.make_stream(_cmap(name, collection, body), Type=Name.CMap, WMode=int(is_vertical))
    cmap.CMapName, cmap.CIDSystemInfo = Name(f"/{name}"), as_dictionary(collection)
    return cmap


def to_unicode(pdf: pikepdf.Pdf, characters: dict[bytes, str]) -> Object:
    lines = [f"<{code.hex()}> <{text.encode('utf-16-be', 'replace').hex()}>" for code, text in characters.items()]
    body = f"/CMapType 2 def\n{_code_spaces(characters)}{_blocks('bfchar', lines)}"
    return pdf.make_stream(_cmap("Adobe-Identity-UCS", ("Adobe", "UCS", 0), body))


def _cmap(name: str, collection: Collection, body: str) -> bytes:
    return (
        "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n"
        f"/CIDSystemInfo {as_dictionary(collection).unparse().decode('latin-1')} def\n/CMapName /{name} def\n{body}"
        "endcmap\nCMapName currentdict /CMap defineresource pop\nend\nend\n"
    ).encode("latin-1")


def _code_spaces(codes: Iterable[bytes]) -> str:
    """Returns one range for each run of codes that have the same length."""
    runs = (list(zip(*run, strict=True)) for _, run in groupby(sorted(codes), len))
    ranges = [f"<{bytes(map(min, columns)).hex()}> <{bytes(map(max, columns)).hex()}>" for columns in runs]
    return _blocks("codespacerange", ranges)


def _blocks(kind: str, lines: list[str]) -> str:
    blocks = (lines[start : start + _ENTRIES_PER_BLOCK] for start in range(0, len(lines), _ENTRIES_PER_BLOCK))
    return "".join("\n".join([f"{len(block)} begin{kind}", *block, f"end{kind}\n"]) for block in blocks)
