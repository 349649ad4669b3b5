"""LibreOffice leaves a sparkline out of a PDF if it is a line, but draws it if it is made of columns."""

import re

from .....model.document import Finding
from ....formats.office.package import Package

_LINES = {
    r"xl/worksheets/[^/]+\.xml": (
        re.compile(rb'(<\w+:sparklineGroup)(?=[\s>])(?![^<>]*\stype="(?!line))(?:([^<>]*?)\stype="line")?'),
        rb'\1 type="column"\2',
    ),
    r"content\.xml": (re.compile(rb'(<calcext:sparkline-group\s[^<>]*?calcext:type=)"line"'), rb'\1"column"'),
}


def draw_sparklines_as_columns(package: Package, name: str) -> list[Finding]:
    count = 0
    for members, (pattern, replacement) in _LINES.items():
        for member in package.names(members):
            if b":sparkline" in (markup := package.read(member)):
                markup, replaced = pattern.subn(replacement, markup)
                package.write(member, markup)
                count += replaced
    message = f"LibreOffice cannot print sparklines as lines, so those of '{name}' are drawn as columns."
    return [Finding("object-not-drawn", message)] if count else []
