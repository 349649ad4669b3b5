"""The objects under one prefix of an S3 bucket, within the limits of S3 and of its client library."""
# pyright: reportUnknownMemberType=false

import re
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from ...model.failure import Fault
from ...model.sources import BucketSettings
from .client import ERRORS, UPLOAD_SECONDS, BadSettings, connect, explain

if TYPE_CHECKING:
    from typing_extensions import Buffer

_SMALL = 1 << 20
_PART = 8 << 20
"""S3 takes parts of at least 5 MiB, and at most 10,000 of them."""
_LARGEST_COPY = 5_000_000_000
_REMEDY = "Check the bucket and the AWS_ variables."


class BucketObjects:
    """A missing object raises `FileNotFoundError`. Call the methods inside `errors_as_faults`."""

    def __init__(self, url: str, scratch: Path) -> None:
        self._url = url
        self._scratch = scratch
        if not (address := re.fullmatch(r"s3://([\w.-]+)((?:/[^/]+)*)", url)):
            raise Fault("bad-option", "That is not the address of a bucket.", "Use s3://BUCKET/PREFIX.")
        bucket = BucketSettings(bucket=address[1], prefix=unquote(address[2]))
        try:
            self._quick = connect(bucket, connect_within=3, answer_within=30, retries=3)
            self._slow = connect(bucket, connect_within=3, answer_within=UPLOAD_SECONDS, retries=3)
        except BadSettings as error:
            raise Fault("bad-option", f"The store {url} cannot be used: {error}.", _REMEDY) from None

    @contextmanager
    def errors_as_faults(self) -> Generator[None]:
        try:
            yield
        except ERRORS as error:
            message = f"The store {self._url} cannot be used: {explain(error).reason}."
            raise Fault("store-away", message, _REMEDY, "passing") from None

    def modified(self, key: str) -> float:
        """Returns when an object was modified, in whole seconds on the bucket's clock, or 0 if it does not exist."""
        try:
            return self._quick.head(key)["last_modified"].timestamp()
        except FileNotFoundError:
            return 0

    def listing(self, folder: str | None = None) -> Iterator[dict[str, float]]:
        """Yields, one page at a time, when each object was modified."""
        for page in self._quick.list(folder, chunk_size=1000):
            yield {each["path"]: each["last_modified"].timestamp() for each in page}

    def read(self, key: str) -> "Iterator[Buffer]":
        return iter(self._quick.get(key).stream(_SMALL))

    def write(self, key: str, content: bytes = b"") -> None:
        self._quick.put(key, content)

    def upload(self, key: str, file: Path) -> None:
        size = file.stat().st_size
        client = self._quick if size < _SMALL else self._slow
        client.put(key, file, chunk_size=max(_PART, size // 9_999), max_concurrency=4)

    def move(self, key: str, to: str) -> None:
        """Copies an object and then deletes it. This is not atomic: for a moment the object has both names."""
        if self._quick.head(key)["size"] <= _LARGEST_COPY:
            self._slow.copy(key, to)
        else:
            with tempfile.NamedTemporaryFile(dir=self._scratch) as copy:
                copy.writelines(self.read(key))
                copy.flush()
                self.upload(to, Path(copy.name))
        self.delete(key)

    def delete(self, *keys: str) -> None:
        self._quick.delete(keys)
