"""The store, socket and health state that a host's process keeps from start to stop, even if the topology changes."""

import tempfile
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from ..messenger.health import Health
from ..model.failure import Fault
from ..storage.scratch import scratch_folder
from ..storage.store import Store
from .janitor import Janitor

_LONGEST_FOLDER = 80
"""The most bytes in the path of the socket's folder. A Unix socket's whole path is limited to about a hundred."""


@dataclass(frozen=True)
class HostResources:
    store: Store
    socket: Path
    health: Health = field(default_factory=Health)


@contextmanager
def open_resources(data: Path, storage: str = "") -> Generator[HostResources]:
    """Opens the store at the address `storage`. The default store, and a bucket's local copies, are kept in `data`."""
    files = _folder_for_files(data, storage).resolve()
    with ExitStack() as stack:
        try:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch = stack.enter_context(scratch_folder(files))
        except OSError as error:
            message = f"Cannot write {error.filename or files}: {error.strerror}."
            raise Fault("bad-option", message, "Fix that, or choose another folder.") from None
        short = len(tempfile.gettempdirb()) <= _LONGEST_FOLDER
        sockets = Path(tempfile.mkdtemp(prefix="oakgall-", dir=None if short else "/tmp"))
        stack.callback(Janitor(scratch, sockets).clean_up)
        if storage.startswith("s3://"):
            from ..storage.s3.store import BucketStore  # The S3 library is slow to import.

            yield HostResources(BucketStore(storage, files, scratch), sockets / "tree")
        else:
            yield HostResources(Store(files, scratch), sockets / "tree")


def _folder_for_files(data: Path, storage: str) -> Path:
    if not storage:
        return data / "files"
    if storage.startswith("s3://"):
        return data / "cache"
    if storage.startswith("file://") and (folder := unquote(storage.removeprefix("file://"))):
        return Path(folder)
    raise Fault("bad-option", f"'{storage}' is not the address of a store.", "Use file://FOLDER or s3://BUCKET.")
