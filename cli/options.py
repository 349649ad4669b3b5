"""The arguments and options that several subcommands take."""

from pathlib import Path
from typing import Annotated

import typer

Url = Annotated[str | None, typer.Option(envvar="OAKGALL_URL", description="The URL of a running server.")]
Json = Annotated[bool, typer.Option("--json", description="Print JSON.")]
Output = Annotated[Path, typer.Option("--output", "-o", file_okay=False, description="The folder for the results.")]
TopologyFile = Annotated[Path, typer.Argument(metavar="TOPOLOGY", description="A topology file.")]
OptionalTopology = Annotated[
    Path | None, typer.Argument(metavar="TOPOLOGY", description="A topology file. Without one, the default is used.")
]
