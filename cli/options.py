"""The arguments that several subcommands take."""

from pathlib import Path
from typing import Annotated

import typer

Url = Annotated[str | None, typer.Option(envvar="OAKGALL_URL", description="The controller's address.")]
Json = Annotated[bool, typer.Option("--json", description="Print JSON.")]
Output = Annotated[Path, typer.Option("--output", "-o", file_okay=False, description="The folder for the results.")]
TopologyFile = Annotated[Path, typer.Argument(metavar="TOPOLOGY", description="A topology file.")]
OptionalTopology = Annotated[
    Path | None, typer.Argument(metavar="[TOPOLOGY]", description="A topology file, or the default.")
]
