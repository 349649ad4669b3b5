# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The files embedded in a PDF."""

import pymupdf


def has_parts(pdf: pymupdf.Document, embedded: str) -> bool:
    return False
