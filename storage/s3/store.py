"""Keeps the cluster's files in S3. A local folder caches them for the engines, which have no credentials.

`sync` uploads a file, and `verified_path` downloads one that is not in the local folder.

Garbage collection must not delete a file that is being stored again at that moment. But S3 cannot update an object's
time, and not every server supports conditional deletes. So a writer first creates a marker under `renewed/` and then
checks that the file still exists, while the collector first moves the file to `aside/` and then checks for a marker.
However these steps interleave, one of the two notices the other.
"""

import threading
import time
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path

from ...model.document import Blob
from ...model.failure import Fault
from ..holds import NOTES, Hold, new_note, read_notes
from ..store import PAIRING_FILE, SHA256, InUse, Store, relative_path
from .objects import BucketObjects

_FRESH = 10
"""A file is not uploaded again within this many seconds. Garbage collection keeps files for that much longer."""


class BucketStore(Store):
    def __init__(self, url: str, root: Path, incoming: Path | None = None) -> None:
        super().__init__(root, incoming)
        self.bucket = url.rstrip("/")
        self._objects = BucketObjects(self.bucket, self.incoming)
        self._threads = ThreadPoolExecutor(16, "bucket")
        self._uploaded: dict[str, float] = {}
        self._collecting = threading.Lock()
        self._locks = [threading.Lock() for _ in range(256)]

    def __str__(self) -> str:
        return self.bucket

    def pairing_id(self) -> str:
        with self._objects.errors_as_faults(), suppress(FileNotFoundError):
            return b"".join(self._objects.read(PAIRING_FILE)).decode().strip()
        return ""

    def set_pairing_id(self, pairing_id: str) -> None:
        with self._objects.errors_as_faults():
            self._objects.write(PAIRING_FILE, pairing_id.encode())

    def renew(self, file: Blob) -> bool:
        with self._objects.errors_as_faults():
            return self.renew_locally(file) or self._renew_in_bucket(file.sha256)

    def verified_path(self, file: Blob) -> Path:
        with suppress(Fault):
            return super().verified_path(file)
        with self._lock(file), self._objects.errors_as_faults():
            if not self.has_locally(file):
                self._download(file)
        return super().verified_path(file)

    def sync(self, files: Iterable[Blob]) -> None:
        list(self._threads.map(self._upload, filter(self.has_locally, files)))

    def hold_for_job(self, job: int, file: Blob) -> None:
        with self._objects.errors_as_faults():
            self._objects.write(f"{NOTES}/{new_note(job, file)}")

    def collect(
        self, before: float, in_use: InUse, only: Collection[str] | None = None, held: Hold | None = None
    ) -> None:
        held = held or self.holds.snapshot()
        with self._collecting, self._objects.errors_as_faults():
            kept = held.files | self._held_locally(held, before - 1)
            if only is None:
                self.evict_copies(before, held)
            else:
                super().collect(before, in_use, only, held)
            self._restore_aside()
            before = self._bucket_time(before) - _FRESH
            kept |= self._held_in_bucket(held, before)
            for times in self._times(only):
                old = [sha256 for sha256, stored in times.items() if 0 < stored < before and sha256 not in kept]
                unused = set(old) - in_use(old) if old else set[str]()
                list(self._threads.map(self._remove_from_bucket, unused, repeat(before)))

    def _held_in_bucket(self, held: Hold, before: float) -> set[str]:
        pages = self._objects.listing(NOTES)
        times = {key.removeprefix(f"{NOTES}/"): made for page in pages for key, made in page.items()}
        kept, outdated = read_notes(times, held, before)
        if outdated:
            self._objects.delete(*(f"{NOTES}/{note}" for note in outdated))
        return kept

    def _restore_aside(self) -> None:
        """Moves back the files that an interrupted garbage collection left in `aside/`."""
        for key in chain.from_iterable(self._objects.listing("aside")):
            if SHA256.fullmatch(sha256 := key.removeprefix("aside/")):
                self._objects.move(key, relative_path(sha256))

    def _bucket_time(self, moment: float) -> float:
        """Converts a local time to the bucket's clock. If the result is inexact, it is too early, which is safe."""
        self._objects.write("clock")
        return moment + self._objects.modified("clock") - time.time() - 1

    def _times(self, only: Collection[str] | None) -> Iterator[dict[str, float]]:
        """Yields, one page of the listing at a time, when each file was stored."""
        if only is not None:
            yield {sha256: self._objects.modified(relative_path(sha256)) for sha256 in only}
            return
        for page in self._objects.listing():
            named = {key[-64:]: stored for key, stored in page.items() if key == relative_path(key[-64:])}
            yield {sha256: stored for sha256, stored in named.items() if SHA256.fullmatch(sha256)}

    def _remove_from_bucket(self, sha256: str, before: float) -> None:
        marker, aside = f"renewed/{sha256}", f"aside/{sha256}"
        if self._objects.modified(marker) >= before:
            return
        self._objects.move(relative_path(sha256), aside)
        if self._objects.modified(marker) >= before:
            self._objects.move(aside, relative_path(sha256))
        else:
            self._objects.delete(aside, marker)

    def _renew_in_bucket(self, sha256: str) -> bool:
        if not self._objects.modified(relative_path(sha256)):
            return False
        self._objects.write(f"renewed/{sha256}")
        return bool(self._objects.modified(relative_path(sha256)))

    def _upload(self, file: Blob) -> None:
        with self._lock(file), self._objects.errors_as_faults():
            now = time.time()
            if now - self._uploaded.get(file.sha256, 0) < _FRESH:
                return
            if not self._renew_in_bucket(file.sha256):
                self._objects.upload(relative_path(file.sha256), super().verified_path(file))
            if len(self._uploaded) > 10_000:
                self._uploaded.clear()
            self._uploaded[file.sha256] = now

    def _download(self, file: Blob) -> None:
        own = relative_path(file.sha256)
        for key in own, f"aside/{file.sha256}", own:  # Garbage collection may be moving it.
            with suppress(FileNotFoundError), self.writer() as writer:
                for chunk in self._objects.read(key):
                    writer.write(chunk)
                if writer.finish() != file:  # Move it away, so that storing the file again repairs it.
                    self._objects.move(key, f"damaged/{file.sha256}")
                    self._uploaded.pop(file.sha256, None)
                return

    def _lock(self, file: Blob) -> threading.Lock:
        """Returns the lock that makes concurrent callers upload or download a file only once."""
        return self._locks[int(file.sha256[:2], 16)]
