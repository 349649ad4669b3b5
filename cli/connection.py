"""How a subcommand reaches a controller. The client is imported late, which `up`, `check` and `--help` are spared."""

from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..model.failure import Fault

if TYPE_CHECKING:
    from ..client import Client

_PATIENCE = 60
_UNDECLARED = ("unknown-flow", "unknown-source", "unknown-target", "unknown-callback", "unknown-template", "not-found")


def connect(url: str | None, token: str | None = None) -> "Client":
    """With no `url`, to the server that this user started last. If none answers, that is said at once."""
    from ..client import Client

    return Client(url, token, patience=0)


def connect_patiently(url: str | None) -> "Client":
    """To a controller that is there now, and is waited for if it goes away."""
    client = connect(url)
    client.request(object, "GET", "/v1/flows")
    client.patience = _PATIENCE
    return client


@contextmanager
def cluster(url: str | None, topology: Path | None = None) -> Generator["Client"]:
    """The server at `url`, or else a cluster within this process."""
    if url and topology:
        message = f"--topology is for an embedded cluster, but the server {url} is named."
        raise Fault("bad-option", message, "Leave out one of them. An empty --url '' overrides OAKGALL_URL.")
    if url:
        yield connect_patiently(url)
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
