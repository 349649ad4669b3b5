"""Turns line sparklines into column sparklines, because LibreOffice leaves lines out of a PDF."""

import re

from ..office_file import OfficeFile

_LINES = {
    r"xl/worksheets/[^/]+\.xml": (
        re.compile(rb'(<\w+:sparklineGroup)(?=[\s>])(?![^<>]*\stype="(?!line))(?:([^<>]*?)\stype="line")?'),
        rb'\1 type="column"\2',
    ),
    r"content\.xml": (re.compile(rb'(<calcext:sparkline-group\s[^<>]*?calcext:type=)"line"'), rb'\1"column"'),
}


def draw_sparklines_as_columns(file: OfficeFile) -> None:
    package, count = file.package, 0
    for members, (pattern, replacement) in _LINES.items():
        for member in package.names(members):
            if b":sparkline" in (markup := package.read(member)):
                markup, replaced = pattern.subn(replacement, markup)
                package.write(member, markup)
                count += replaced
    if count:
        message = f"LibreOffice cannot print sparklines as lines, so those of '{file.name}' are drawn as columns."
        file.report("object-not-drawn", message)
