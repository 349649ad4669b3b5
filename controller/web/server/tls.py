"""The certificate with which the controller serves HTTPS."""

import ssl
from asyncio import sslproto
from contextlib import suppress
from pathlib import Path

import structlog

from ....model.failure import Fault

log = structlog.get_logger()

# asyncio gives each TLS connection a buffer of 256 KiB, so 2,048 clients without a token could use 512 MiB. It has no
# public setting for this. tests/controller/web/test_library_internals.py checks that the change has an effect.
sslproto.SSLProtocol.max_size = 32 << 10


class Certificate:
    """A certificate and its key. The files are read again when they change, so a renewal needs no restart."""

    def __init__(self, chain: Path, key: Path) -> None:
        self._chain, self._key = chain, key
        self._version = self._file_times()
        self._context = self._load()

    def context(self) -> ssl.SSLContext:
        if (version := self._file_times()) != self._version:
            self._version = version
            try:
                self._context = self._load()
            except Fault as fault:  # A renewal may have replaced only one of the two files so far.
                log.warning("the previous TLS certificate stays in use", reason=fault.failure.message)
        return self._context

    def _file_times(self) -> tuple[int, int] | None:
        with suppress(OSError):
            return self._chain.stat().st_ctime_ns, self._key.stat().st_ctime_ns

    def _load(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self._chain, self._key, password="")  # With no password, OpenSSL would prompt.
        except OSError as error:
            cause = "they are not a valid pair" if isinstance(error, ssl.SSLError) else error.strerror
            message = f"The certificate {self._chain} and the key {self._key} cannot be used: {cause}."
            raise Fault("bad-option", message, "Give PEM files that belong together, with no password.") from None
        return context
