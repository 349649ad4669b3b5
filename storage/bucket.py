"""S3 as the cluster's store, with a local folder in front of it for the engines, which hold no credentials.

A file that a host has not in its folder is in the bucket: `sync` puts it there, and `verified` brings it back.

S3 can neither touch an object nor delete one on a condition. So a put of a known file leaves a note under `renewed/`
and then looks whether the file is still there, while collection moves the file to `aside/` and then looks for a note.
Whichever way they interleave, one of the two sees the other.
"""
# pyright: reportUnknownMemberType=false

import os
import re
import threading
import time
from collections.abc import Collection, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import repeat
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from ..model.document import Blob
from ..model.failure import Fault
from .store import CACHE_SECONDS, MARK, InUse, Store

_FRESH = 10
"""Seconds for which a put stands for later ones of the same file. Collection spares files for that much longer."""


class Bucket(Store):
    def __init__(self, url: str, root: Path, incoming: Path | None = None) -> None:
        super().__init__(root, incoming)
        self.bucket = url.rstrip("/")
        self._lanes = ThreadPoolExecutor(16, "bucket")
        self._fresh: dict[str, float] = {}
        self._collecting = threading.Lock()
        self._turns = [threading.Lock() for _ in range(256)]  # So that many who want one file move it once.
        plain = any(value.startswith("http://") for name, value in os.environ.items() if name.startswith("AWS_ENDP"))
        try:
            self._s3 = S3Store.from_url(
                self.bucket,
                client_options={"allow_http": plain, "connect_timeout": "3s", "read_timeout": "30s", "timeout": "1h"},
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )
        except (BaseError, ValueError):
            raise Fault("bad-option", f"'{url}' is not the address of a bucket.", "Use s3://BUCKET/PREFIX.") from None

    def __str__(self) -> str:
        return self.bucket

    def mark(self) -> str:
        with self._talking(), suppress(FileNotFoundError):
            return bytes(self._s3.get(MARK).bytes()).decode().strip()
        return ""

    def set_mark(self, mark: str) -> None:
        with self._talking():
            self._s3.put(MARK, mark.encode())

    def renew(self, file: Blob) -> bool:
        with self._talking():
            return self.renew_here(file) or self._renew_there(file.sha256)

    def verified(self, file: Blob) -> Path:
        with suppress(Fault):
            return super().verified(file)
        with self._turn(file), self._talking():
            if not self.here(file):
                self._download(file)
        return super().verified(file)

    def sync(self, files: Iterable[Blob]) -> None:
        list(self._lanes.map(self._upload, filter(self.here, files)))

    def collect(self, before: float, in_use: InUse, only: Collection[str] | None = None) -> None:
        with self._collecting:
            if only is None:
                self.evict_copies(min([before, *self._holds]) - CACHE_SECONDS)
            else:
                self._collect_here(before, in_use, only)
            self._collect_there(min([before, *self._holds]), in_use, only)

    def _collect_there(self, before: float, in_use: InUse, only: Collection[str] | None) -> None:
        with self._talking():
            self._s3.put("clock", b"")
            before += self._put_at("clock") - time.time() - _FRESH - 1  # On the bucket's clock, which shows seconds.
            for left in self._s3.list("aside").collect():  # By a collection that was cut short.
                self._s3.rename(left["path"], _key(left["path"].removeprefix("aside/")))
            for times in self._listing() if only is None else [{each: self._put_at(_key(each)) for each in only}]:
                old = [sha256 for sha256, put in times.items() if 0 < put < before]
                unused = set(old) - in_use(old) if old else set[str]()
                list(self._lanes.map(self._remove_there, unused, repeat(before)))

    def _listing(self) -> Iterator[dict[str, float]]:
        for page in self._s3.list(chunk_size=1000):
            ours = (each for each in page if re.fullmatch(r"[0-9a-f]{2}/[0-9a-f]{64}", each["path"]))
            yield {each["path"][3:]: each["last_modified"].timestamp() for each in ours}

    def _remove_there(self, sha256: str, before: float) -> None:
        note, aside = f"renewed/{sha256}", f"aside/{sha256}"
        if self._put_at(note) >= before:
            return
        self._s3.rename(_key(sha256), aside)
        if self._put_at(note) >= before:
            self._s3.rename(aside, _key(sha256))
        else:
            self._s3.delete([aside, note])

    def _put_at(self, key: str) -> float:
        """Zero if there is no such object."""
        try:
            return self._s3.head(key)["last_modified"].timestamp()
        except FileNotFoundError:
            return 0

    def _renew_there(self, sha256: str) -> bool:
        if not self._put_at(_key(sha256)):
            return False
        self._s3.put(f"renewed/{sha256}", b"")
        return bool(self._put_at(_key(sha256)))

    def _upload(self, file: Blob) -> None:
        with self._turn(file), self._talking():
            now = time.time()
            if now - self._fresh.get(file.sha256, 0) < _FRESH:
                return
            if not self._renew_there(file.sha256):
                self._s3.put(_key(file.sha256), super().verified(file), chunk_size=8 << 20, max_concurrency=4)
            if len(self._fresh) > 10_000:
                self._fresh.clear()
            self._fresh[file.sha256] = now

    def _download(self, file: Blob) -> None:
        for key in _key(file.sha256), f"aside/{file.sha256}", _key(file.sha256):
            with suppress(FileNotFoundError), self.writer() as writer:
                for chunk in self._s3.get(key).stream(1 << 20):
                    writer.write(chunk)
                if writer.finish() != file:  # Out of the way, so that a put heals it.
                    self._s3.rename(key, f"damaged/{file.sha256}")
                    self._fresh.pop(file.sha256, None)
                return

    def _turn(self, file: Blob) -> threading.Lock:
        return self._turns[int(file.sha256[:2], 16)]

    @contextmanager
    def _talking(self) -> Generator[None]:
        try:
            yield
        except (BaseError, FileNotFoundError) as error:
            message = f"The store {self.bucket} refuses: {str(error).splitlines()[0][:400]}."
            raise Fault("store-away", message, "Check the bucket and the AWS_ variables.", "passing") from None


def _key(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"
