"""What a host's process keeps from start to stop, whatever its topology: its store, and its own socket."""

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


@dataclass(frozen=True)
class Premises:
    store: Store
    socket: Path
    health: Health = field(default_factory=Health)


@contextmanager
def occupied(data: Path, storage: str = "") -> Generator[Premises]:
    """`storage` is the store's address. Without one, and for a bucket's local copies, files are kept in `data`."""
    scheme, _, place = storage.partition("://")
    if storage and not (scheme in ("file", "s3") and place):
        raise Fault("bad-option", f"'{storage}' is not the address of a store.", "Use file://FOLDER or s3://BUCKET.")
    files = Path(unquote(place)) if scheme == "file" else data / ("cache" if scheme == "s3" else "files")
    with ExitStack() as stack:
        try:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch = stack.enter_context(scratch_folder(files := files.resolve()))
        except OSError as error:
            raise Fault("bad-option", f"Cannot write {error.filename}: {error.strerror}.", "Choose another.") from None
        sockets = Path(tempfile.mkdtemp(prefix="oakgall-"))  # Not with the files: a socket's path must be short.
        stack.callback(Janitor(scratch, sockets).clean_up)
        if scheme == "s3":
            from ..storage.bucket import Bucket

            yield Premises(Bucket(storage, files, scratch), sockets / "tree")
        else:
            yield Premises(Store(files, scratch), sockets / "tree")
