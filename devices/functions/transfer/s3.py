"""A prefix in an S3 bucket as a source and as a target."""

import hashlib
import mimetypes
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from obstore.exceptions import AlreadyExistsError, BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from ....model.document import Blob
from ....model.sources import Bucket, BucketSource
from .places import CHUNK, Down, Entry, Lookup, Missing, Refused, path_for, status_passes

_UPLOAD_SECONDS = 900
"""obstore counts the time in which it sends a request as the server's silence."""


class Reader:
    def __init__(self, source: BucketSource) -> None:
        self._store = _connect(source, source.timeout)
        self._pattern = source.pattern

    def describe(self, lookup: Lookup) -> Entry:
        return self._look(lookup, head=True)

    @contextmanager
    def open(self, lookup: Lookup) -> Generator[Entry]:
        yield self._look(lookup, head=False)

    def _look(self, lookup: Lookup, head: bool) -> Entry:
        path = path_for(self._pattern, lookup)
        if "//" in path:
            raise Missing
        with _talking():
            try:
                found = self._store.get(path, options={"head": head})
            except FileNotFoundError:
                # Listing tells a folder from a missing key, and fails if it is the bucket that is missing.
                if any(self._store.list(path, chunk_size=1)):  # pyright: ignore[reportUnknownMemberType]
                    return Entry(has_file=False)
                raise Missing from None
        meta, wanted = found.meta, found.attributes.get("renditions", "")
        return Entry(meta["e_tag"] or "", wanted=wanted, size=meta["size"], content=_read(found))


class Writer:
    def __init__(self, target: Bucket) -> None:
        self._store = _connect(target, target.timeout)
        self._uploads = _connect(target, max(target.timeout, _UPLOAD_SECONDS))

    def put(self, name: str, file: Path, *, replace: bool) -> bool:
        if not replace and self._has(name):  # Not every server that speaks S3 heeds the condition in "create".
            return False
        attributes = {"Content-Type": mimetypes.guess_type(name)[0] or "application/octet-stream"}
        with _talking():
            try:
                self._uploads.put(name, file, attributes=attributes, mode="overwrite" if replace else "create")
            except AlreadyExistsError:
                return False
        return True

    def holds(self, name: str, file: Blob) -> bool:
        with _talking():
            try:
                found = self._store.get(name)
            except FileNotFoundError:  # obstore also reports a conflict with another request as a name that is taken.
                raise Down("another request was writing the same name") from None
        if found.meta["size"] != file.size:
            return False
        digest = hashlib.sha256()
        for chunk in _read(found):
            digest.update(chunk)
        return digest.hexdigest() == file.sha256

    def sync(self, names: Iterable[str]) -> None:
        """An object is durable once its put is answered."""

    def _has(self, name: str) -> bool:
        with _talking():
            try:
                self._store.head(name)
            except (FileNotFoundError, PermissionDeniedError):  # The right to write is enough to deliver.
                return False
        return True


def _connect(place: Bucket, seconds: float) -> S3Store:
    """What the topology leaves out comes from the AWS_ variables of the device's host."""
    given = {
        "endpoint": place.endpoint,
        "region": place.region,
        "access_key_id": place.access_key,
        "secret_access_key": place.secret_key,
    }
    config: Any = {name: value.strip() for name, value in given.items() if value}
    # On these obstore would panic, and take the engine with it.
    if not all(re.fullmatch("[!-~]*", value) for value in config.values()):
        raise Refused("its endpoint, region or keys hold a space or a character that is not ASCII")
    if "endpoint" in config and not re.match(r"https?://[^/]", config["endpoint"]):
        raise Refused("its endpoint does not begin with http:// or https://")
    timeout = timedelta(seconds=seconds)
    with _talking():
        return S3Store(
            place.bucket,
            prefix=place.prefix.strip("/") or None,
            config=config,
            client_options={"allow_http": True, "connect_timeout": timeout, "read_timeout": timeout, "timeout": "1d"},
            retry_config={"max_retries": 1},  # Further tries are the scheduler's, which holds no slot meanwhile.
        )


def _read(found: Any) -> Iterator[bytes]:
    with _talking():
        yield from found.stream(CHUNK)


@contextmanager
def _talking() -> Generator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        raise _trouble(error) from None


def _trouble(error: Exception) -> Down | Refused:
    """obstore gives the server's answer only in a message, which also holds addresses that are not for callers."""
    code = re.search(r"<Code>(\w+)</Code>", str(error))
    status = re.search(r"status code: (\d{3})", str(error))
    if not status:
        denied = isinstance(error, PermissionDeniedError | UnauthenticatedError | FileNotFoundError)
        return Refused(code[1] if code else "access is denied") if denied else Down("no answer")
    reason = code[1] if code else f"HTTP {status[1]}"
    return Down(reason) if status_passes(int(status[1])) or reason == "RequestTimeout" else Refused(reason)
