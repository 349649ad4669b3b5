"""`oakgall up` and `oakgall join`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from .options import OptionalTopology, TopologyFile

app = typer.Typer()

_DATA = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "oakgall"
Data = Annotated[
    Path | None, typer.Option(description="The folder for this host's state.", show_default="~/.local/share/oakgall")
]
Storage = Annotated[
    str,
    typer.Option(
        envvar="OAKGALL_STORAGE", description="The store for files: file://… or s3://…", show_default="in --data"
    ),
]

Health = Annotated[
    str, typer.Option(metavar="HOST:PORT", description="Where to answer gRPC health checks without TLS.")
]


@app.command()
def up(
    topology: OptionalTopology = None,
    data: Data = None,
    http: Annotated[
        str, typer.Option(metavar="HOST:PORT", description="The address to serve HTTP on.")
    ] = "127.0.0.1:8420",
    http_timeout: Annotated[
        int, typer.Option(ge=1, le=86_400, description="Seconds for which an upload or a download may stall.")
    ] = 60,
    tls_certificate: Annotated[
        Path | None,
        typer.Option(envvar="OAKGALL_TLS_CERTIFICATE", description="Serve HTTPS with this certificate chain, as PEM."),
    ] = None,
    tls_key: Annotated[
        Path | None,
        typer.Option(
            envvar="OAKGALL_TLS_KEY", description="The certificate's private key.", show_default="in the same file"
        ),
    ] = None,
    database: Annotated[
        str,
        typer.Option(
            envvar="OAKGALL_DATABASE",
            description="The task database: sqlite:///… or postgresql://…",
            show_default="in --data",
        ),
    ] = "",
    storage: Storage = "",
    health: Health = "",
    peers: Annotated[
        str,
        typer.Option(
            metavar="HOST,…",
            description="The hosts of all controllers. A standby then forwards callers to the active one.",
        ),
    ] = "",
) -> None:
    """Start a server: the controller and its devices. SIGHUP reloads the topology; SIGTERM or Ctrl-C stops it."""
    from .host import start

    options = start.HttpOptions(http, http_timeout, tls_certificate, tls_key, peers)
    start.up(topology, data or _DATA, options, database, storage, health)


@app.command()
def join(
    topology: TopologyFile,
    host: Annotated[str, typer.Option(description="This host's name in the topology.")],
    data: Data = None,
    storage: Storage = "",
    health: Health = "",
) -> None:
    """Run this host's devices, and connect them to the cluster. Several machines may run the same host."""
    from .host import start

    start.join(topology, host, data or _DATA / "hosts" / host, storage, health)


@app.command()
def certificates(topology: TopologyFile) -> None:
    """Create the missing TLS certificates of the hosts. Give each host ca.pem and its own .pem and .key."""
    from .host.reload import issue_certificates, read_topology

    for path in issue_certificates(read_topology(topology)):
        print(path)
