"""The objects under one prefix of an S3 bucket, within the limits of S3 and of its client library."""
# pyright: reportUnknownMemberType=false

import os
import re
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError
from obstore.store import S3Store

from ..model.failure import Fault

if TYPE_CHECKING:
    from typing_extensions import Buffer

_SMALL = 1 << 20
_PART = 8 << 20
"""S3 takes parts of at least 5 MiB, and at most 10,000 of them."""
_LARGEST_COPY = 5_000_000_000


class Objects:
    """A missing object raises `FileNotFoundError`. Call these within `refusals_as_faults`."""

    def __init__(self, url: str, scratch: Path) -> None:
        _check_environment()
        self._url = url
        self._scratch = scratch
        self._quick = _client(url, answer_within="30s")
        self._slow = _client(url, answer_within="15m")  # The client counts the time of sending as waiting.

    @contextmanager
    def refusals_as_faults(self) -> Generator[None]:
        try:
            yield
        except (BaseError, FileNotFoundError) as error:
            said = re.findall(r"<(?:Code|Message)>([^<]+)<", str(error).partition("Debug source")[0])
            reason = ": ".join(said) or str(error).splitlines()[0][:400]
            message = f"The store {self._url} refuses: {reason.rstrip('.: ')}."
            raise Fault("store-away", message, "Check the bucket and the AWS_ variables.", "passing") from None

    def modified(self, key: str) -> float:
        """On the bucket's clock, in whole seconds. Zero if there is no such object."""
        try:
            return self._quick.head(key)["last_modified"].timestamp()
        except FileNotFoundError:
            return 0

    def listing(self, folder: str | None = None) -> Iterator[dict[str, float]]:
        """Page by page, when each object was modified."""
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
        """Not atomic: for a moment the object has both names."""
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


def _client(url: str, answer_within: str) -> S3Store:
    refusal = Fault("bad-option", "That is not the address of a bucket.", "Use s3://BUCKET/PREFIX.")
    if not re.fullmatch(r"s3://[\w.-]+(/.*)?", url):  # The client would silently drop a port or a password.
        raise refusal
    plain = any(value.startswith("http://") for name, value in os.environ.items() if name.startswith("AWS_ENDPOINT"))
    try:
        return S3Store.from_url(
            url,
            client_options={
                "allow_http": plain,
                "connect_timeout": "3s",
                "read_timeout": answer_within,
                "timeout": "6h",
            },
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
        )
    except (BaseError, ValueError):
        raise refusal from None


def _check_environment() -> None:
    """The client panics at these mistakes, and only at its first request."""
    for name, value in os.environ.items():
        if re.fullmatch(r"AWS_\w*(ENDPOINT\w*|KEY|KEY_ID|TOKEN|REGION)", name) and re.search(r"\s", value):
            raise Fault("bad-option", f"{name} has a space or a line end in it.", "Remove that.")
        if name.startswith("AWS_ENDPOINT") and not value.startswith(("http://", "https://")):
            raise Fault("bad-option", f"{name} is not a URL.", "Begin it with https:// or http://.")
