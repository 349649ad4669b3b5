"""Connects a subcommand to a controller. The client is imported late, because `up`, `check` and `--help` need none."""

from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..model.failure import Fault

if TYPE_CHECKING:
    from ..client import Client

_RETRY_SECONDS = 60
_UNDECLARED = ("unknown-flow", "unknown-source", "unknown-target", "unknown-callback", "unknown-template", "not-found")


def connect(url: str | None, token: str | None = None) -> "Client":
    """Returns a client that does not retry. Without `url`, it uses the server that this user started last."""
    from ..client import Client

    return Client(url, token, patience=0)


def connect_with_retries(url: str | None) -> "Client":
    """Checks that the controller answers, and returns a client that retries if it goes away later."""
    client = connect(url)
    client.request(object, "GET", "/v1/flows")
    client.patience = _RETRY_SECONDS
    return client


@contextmanager
def cluster(url: str | None, topology: Path | None = None) -> Generator["Client"]:
    """Yields a client of the server at `url` or, without one, of a cluster that runs inside this process."""
    if url and topology:
        message = f"--topology is for an embedded cluster, but the server {url} is named."
        raise Fault("bad-option", message, "Leave out one of them. An empty --url '' overrides OAKGALL_URL.")
    if url:
        yield connect_with_retries(url)
        return
    from .host.start import embedded

    with embedded(topology) as (address, token):
        try:
            yield connect(address, token)
        except Fault as fault:
            failure = fault.failure
            if failure.code not in _UNDECLARED:
                raise
            remedy = f"{failure.remedy} This cluster is embedded: to use a running server, set OAKGALL_URL or --url."
            raise Fault(failure.code, failure.message, remedy) from None
