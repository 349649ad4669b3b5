"""The places that the topology declares for documents to come from and go to. Callers only ever name them."""

from pathlib import Path

from msgspec import Struct


class Place(Struct, frozen=True, kw_only=True, tag_field="type", rename="kebab", forbid_unknown_fields=True):
    projects: tuple[str, ...] = ("default",)


class Folder(Place, frozen=True, tag="folder"):
    path: Path


Source = Folder
Target = Folder
