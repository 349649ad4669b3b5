"""`oakgall up` and `oakgall join`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from .options import OptionalTopology, TopologyFile

app = typer.Typer()

_DATA = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "oakgall"
Data = Annotated[
    Path | None, typer.Option(help="The folder for this host's state.", show_default="~/.local/share/oakgall")
]
Storage = Annotated[str, typer.Option(envvar="OAKGALL_STORAGE", help="file://… or s3://…", show_default="in --data")]


@app.command()
def up(
    topology: OptionalTopology = None,
    data: Data = None,
    http: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where to listen for callers.")] = "127.0.0.1:8420",
    database: Annotated[
        str, typer.Option(envvar="OAKGALL_DATABASE", help="sqlite:///… or postgresql://…", show_default="in --data")
    ] = "",
    storage: Storage = "",
) -> None:
    """Run the controller and the devices of its host, until SIGTERM or Ctrl-C drains them."""
    from . import hosting

    hosting.up(topology, data or _DATA, http, database, storage)


@app.command()
def join(
    topology: TopologyFile,
    host: Annotated[str, typer.Option(help="This host's name in the topology.")],
    data: Data = None,
    storage: Storage = "",
) -> None:
    """Run the devices that the topology places on another host."""
    from . import hosting

    hosting.join(topology, host, data or _DATA / "hosts" / host, storage)


@app.command()
def certificates(topology: TopologyFile) -> None:
    """Make the certificates that the topology's hosts lack. A host needs ca.pem, and its own .pem and .key."""
    from . import hosting

    for path in hosting.certify(hosting.read_topology(topology)):
        print(path)
