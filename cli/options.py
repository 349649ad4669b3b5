"""The arguments that several subcommands take."""

from pathlib import Path
from typing import Annotated

import typer

Url = Annotated[str | None, typer.Option(envvar="OAKGALL_URL", help="The controller's address.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
TopologyFile = Annotated[Path, typer.Argument(metavar="TOPOLOGY", help="A topology file.")]
OptionalTopology = Annotated[Path | None, typer.Argument(metavar="[TOPOLOGY]", help="A topology file, or the default.")]
