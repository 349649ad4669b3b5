"""Writes XML one element at a time.

A result can list 50,000 files. lxml would free a tree of that size in one call, during which no other thread can run.
"""

import io
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from lxml import etree

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
"""The characters that XML does not allow. A file name or an engine's message can contain them."""


class XmlWriter:
    def __init__(self, xmlfile: Any) -> None:
        self._xmlfile = xmlfile

    def parent(self, tag: str, nsmap: dict[Any, str] | None = None, **attributes: str) -> AbstractContextManager[None]:
        """Writes an element around whatever the `with` block writes. A tag has the default namespace in scope."""
        return self._xmlfile.element(tag, attributes, nsmap)

    def leaf(self, tag: str, text: str = "", **attributes: object) -> None:
        """Writes an element that has no children. Attributes whose value is None are left out."""
        values = {name: _allowed(str(value)) for name, value in attributes.items() if value is not None}
        with self._xmlfile.element(tag, values):
            self._xmlfile.write(_allowed(text))

    def texts(self, **by_tag: str | None) -> None:
        """Writes one element for each text that is not None."""
        for tag, text in by_tag.items():
            if text is not None:
                with self._xmlfile.element(tag):
                    self._xmlfile.write(_allowed(text))


def build_xml(write: Callable[[XmlWriter], None]) -> bytes:
    """Returns the document that `write` produces, in UTF-8."""
    with etree.xmlfile(output := io.BytesIO(), encoding="utf-8") as xmlfile:
        write(XmlWriter(xmlfile))
    return output.getvalue()


def _allowed(text: str) -> str:
    return text if text.isprintable() else _FORBIDDEN.sub("\ufffd", text)
