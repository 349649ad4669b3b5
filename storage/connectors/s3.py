"""A prefix in an S3 bucket as a source and as a target."""

import hashlib
import mimetypes
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from obstore.exceptions import AlreadyExistsError, PermissionDeniedError
from obstore.store import S3Store

from ...model.document import Blob
from ...model.sources import BucketSettings, BucketSource
from ..s3.client import ERRORS, UPLOAD_SECONDS, BadSettings, connect, explain
from .connector import CHUNK, Lookup, ObjectMissing, Refused, SourceObject, Unavailable, path_for

_LARGE = 5 << 20


class S3Reader:
    def __init__(self, source: BucketSource) -> None:
        self._store = _connect(source, source.timeout)
        self._pattern = source.pattern

    def describe(self, lookup: Lookup) -> SourceObject:
        return self._get(lookup, head=True)

    @contextmanager
    def open(self, lookup: Lookup) -> Generator[SourceObject]:
        yield self._get(lookup, head=False)

    def _get(self, lookup: Lookup, head: bool) -> SourceObject:
        path = path_for(self._pattern, lookup)
        if "//" in path:
            raise ObjectMissing
        with _s3_errors():
            try:
                found = self._store.get(path, options={"head": head})
            except (FileNotFoundError, PermissionDeniedError) as error:
                return self._without_object(path, error)
        meta, wanted = found.meta, found.attributes.get("renditions", "")
        return SourceObject(meta["e_tag"] or "", wanted=wanted, size=meta["size"], content=_read(found))

    def _without_object(self, path: str, error: Exception) -> SourceObject:
        """Lists the path, which tells a folder from a missing key, and reveals a wrong bucket or keys."""
        denied = isinstance(error, PermissionDeniedError)
        try:
            is_folder = any(self._store.list(path, chunk_size=1))  # pyright: ignore[reportUnknownMemberType]
        except ERRORS as refusal:
            if not explain(refusal).denied:
                raise
            # To those who may not list a bucket, S3 gives the same answer for a missing key as for a forbidden one.
            doubt = "It may also exist but not be readable. Grant the right s3:ListBucket to tell these apart."
            raise ObjectMissing(doubt if denied else "") from None
        if is_folder:
            return SourceObject(has_file=False)
        raise error if denied else ObjectMissing


class S3Writer:
    def __init__(self, target: BucketSettings) -> None:
        self._store = _connect(target, target.timeout)
        seconds = max(target.timeout, UPLOAD_SECONDS)
        # For Object Lock, Amazon's manual asks for this header too. Only a request that has a checksum may carry it.
        self._in_one_request = _connect(target, seconds, {"x-amz-sdk-checksum-algorithm": "SHA256"})
        self._in_parts = _connect(target, seconds)

    def put(self, name: str, file: Path, *, replace: bool) -> bool:
        if not replace and self._has(name):  # Some S3 servers ignore the condition in "create".
            return False
        attributes = {"Content-Type": mimetypes.guess_type(name)[0] or "application/octet-stream"}
        mode = "overwrite" if replace else "create"
        in_parts = replace and file.stat().st_size > _LARGE  # The client cannot put parts on a condition.
        client = self._in_parts if in_parts else self._in_one_request
        with _s3_errors():
            try:
                client.put(name, file, attributes=attributes, mode=mode, use_multipart=in_parts)
            except AlreadyExistsError:
                return False
        return True

    def has_identical(self, name: str, file: Blob) -> bool:
        with _s3_errors():
            try:
                found = self._store.get(name)
            except FileNotFoundError:  # obstore also reports a conflict with another request as a name that is taken.
                raise Unavailable("another request was writing the same name") from None
        if found.meta["size"] != file.size:
            return False
        digest = hashlib.sha256()
        for chunk in _read(found):
            digest.update(chunk)
        return digest.hexdigest() == file.sha256

    def sync(self, names: Iterable[str]) -> None:
        """An object is durable as soon as its upload has succeeded."""

    def _has(self, name: str) -> bool:
        with _s3_errors():
            try:
                self._store.head(name)
            except (FileNotFoundError, PermissionDeniedError):  # The right to write is enough to deliver.
                return False
        return True


def _connect(bucket: BucketSettings, seconds: float, headers: dict[str, str] | None = None) -> S3Store:
    try:  # Further retries are left to the scheduler, which does not occupy a slot while it waits.
        return connect(bucket, connect_within=bucket.timeout, answer_within=seconds, retries=1, headers=headers)
    except BadSettings as error:
        raise Refused(error) from None


def _read(found: Any) -> Iterator[bytes]:
    with _s3_errors():
        yield from found.stream(CHUNK)


@contextmanager
def _s3_errors() -> Generator[None]:
    try:
        yield
    except ERRORS as error:
        problem = explain(error)
        raise (Unavailable if problem.temporary else Refused)(problem.reason) from None
