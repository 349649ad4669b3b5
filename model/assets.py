"""The files that all documents of a job share.

The list of them is itself a stored file, the manifest, so that a task refers to any number of files by one hash.
"""

import msgspec
from msgspec import Struct

from .document import Blob


class JobAssets(Struct, frozen=True, omit_defaults=True):
    sent: dict[str, Blob] = {}
    """The files that came with the command, by the names under which its documents refer to them."""
    templates: dict[str, Blob] = {}
    """The managed templates, in the versions that were current when the job was accepted."""

    @property
    def files(self) -> set[Blob]:
        return {*self.sent.values(), *self.templates.values()}

    def manifest(self) -> bytes:
        return msgspec.json.encode(self, order="sorted")


read_manifest = msgspec.json.Decoder(JobAssets).decode
