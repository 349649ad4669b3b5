"""Attaches to each web page in an archive the members that it loads, so that a saved page is printed completely.

Its images, styles, scripts and fonts then have no pages of their own. Any other member keeps its pages, even if the web
page names it, since we cannot tell whether it will be shown.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import unescape
from urllib.parse import unquote

from .....model.document import Document, Finding
from .....model.failure import listed
from .....model.function import Work
from ....formats.encodings import Decoder
from ....formats.media_types import MARKDOWN

_PAGES = ("text/html", MARKDOWN)
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/svg+xml", "image/webp", "image/avif", "image/bmp")
_CODE = re.compile(r"\.(css|m?js)(\.download)?$", re.I)
"""Chrome adds `.download` to the scripts that it saves."""
_FONT_OR_ICON = re.compile(r"\.(woff2?|[ot]tf|eot|ico)$", re.I)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_ADDRESS = r"""\s*+(?:"([^"]{1,999}+)"|'([^']{1,999}+)'|([^\s"'<>)]{1,999}+))"""
_BEFORE_ADDRESS = (
    r"\s(?:src|background|poster)\s*=",
    r"<(?:link|image|use)\b[^<>]{0,999}href\s*=",
    r"url\(",
    r"@import(?! *url)",
    r"!\[[^][]*\]\(",  # An image in Markdown.
)
_LOADED = re.compile(f"(?:{'|'.join(_BEFORE_ADDRESS)}){_ADDRESS}", re.I)
_NAMED = re.compile(r"""["',]\s*+([^\s"'<>,]{1,999}+)""")
"""Whatever else may be an address: any quoted word, as in `fetch("data.json")`, or an entry of a `srcset`."""
_LINK = re.compile(r"<a\s[^<>]*>|<link\s(?![^<>]*(?:stylesheet|icon|preload))[^<>]*>", re.I)
"""A link to another document, which the page does not load."""


def attach_page_assets(leaves: Sequence[Document], depth: int, work: Work) -> list[Document]:
    """Returns an archive's leaves with the assets attached. Its direct members have `depth` steps in their origin."""
    members = {leaf.origin[-1]: leaf for leaf in leaves if len(leaf.origin) == depth}

    @cache
    def references(path: str) -> dict[str, bool]:
        return _references(Decoder(path).decode(work.path(members[path].file).read_bytes()))

    def files_of(page: str) -> Iterator[tuple[str, Document, bool]]:
        """Yields each file's address as the page requests it, the file, and whether it is surely loaded."""
        pending, seen = [(page, "/")], {page}
        while pending:
            referrer, referrer_address = pending.pop()
            for reference, is_loaded in references(referrer).items():
                # A script's addresses are relative to the page, except those of its imports.
                for base, base_address in (page, "/"), (referrer, referrer_address):
                    path, address = _resolve(reference, base).lstrip("/"), _resolve(reference, base_address)
                    if path not in members:
                        continue
                    yield address.lstrip("/"), members[path], is_loaded
                    if path not in seen and (_CODE.search(path) or (is_loaded and members[path].media_type in _PAGES)):
                        seen.add(path)
                        pending.append((path, address))

    changed: dict[tuple[str, ...], Document] = {}
    absorbed: set[tuple[str, ...]] = set()
    for path, page in members.items():
        if page.media_type in _PAGES:
            files = list(files_of(path))
            page = page.with_annexes({f"assets/{address}": each.file for address, each, _ in files})
            if own := {each.origin: each.name for _, each, is_loaded in files if _is_part_of_page(each, is_loaded)}:
                # The page may hide one of them, so the caller must be told that they have no other pages.
                message = f"The files that '{page.name}' loads have no pages of their own: {listed([*own.values()])}."
                page = page.with_findings(Finding("part-skipped", message))
            changed[page.origin] = page
            absorbed.update(own)
    return [changed.get(leaf.origin, leaf) for leaf in leaves if leaf.origin in changed or leaf.origin not in absorbed]


def _references(text: str) -> dict[str, bool]:
    """Returns the paths that a page, style sheet or script names, and for each whether it is surely loaded."""
    text = unescape(_LINK.sub("", _COMMENT.sub("", text)))
    named = {word: False for word in _NAMED.findall(text) if "." in word}
    loaded = dict.fromkeys(map("".join, _LOADED.findall(text)), True)
    return {
        unquote(re.split("[?#]", address)[0]).replace("\\", "/"): sure for address, sure in (named | loaded).items()
    }


def _resolve(reference: str, referrer: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(referrer), reference))


def _is_part_of_page(member: Document, is_loaded: bool) -> bool:
    if member.media_type in _PICTURES:
        return is_loaded
    return bool(_CODE.search(member.name) or _FONT_OR_ICON.search(member.name))
