"""Turns bytes of no declared encoding into text."""

import chardet


def encoding_of(data: bytes) -> str:
    return chardet.detect(data, prefer_superset=True, max_bytes=len(data) or 1)["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace")
