"""`oakgall flows`, and shell completion of flows and their parameters."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..model.failure import Fault, suggest
from ..model.tree import FlowView
from . import show
from .connection import connect
from .options import Json, Url

app = typer.Typer()


def complete_flow(context: typer.Context) -> list[tuple[str, str]]:
    return [(flow.name, flow.help) for flow in _flows_for_completion(context)]


def complete_parameter(context: typer.Context) -> list[tuple[str, str]]:
    """Offers each choice as `name=choice`, and any other parameter as `name=`."""
    typed = context.params.get("flow"), *context.args[:1]  # After a `-p` with no value, the arguments are left unread.
    flows = [flow for flow in _flows_for_completion(context) if flow.name in typed]
    parameters = (parameter for flow in flows for parameter in flow.parameters)
    return [(f"{each.name}={choice}", each.help) for each in parameters for choice in each.choices or [""]]


@app.command()
def flows(
    flow: Annotated[str, typer.Argument(description="Show only this flow.", autocompletion=complete_flow)] = "",
    topology: Annotated[Path | None, typer.Option(description="List the flows of this topology file.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """List the flows and their parameters. Without --url or --topology, list those of the default topology."""
    known = {each.name: each for each in _flows(url, topology)}
    if flow and flow not in known:
        raise Fault("unknown-flow", f"There is no flow '{flow}'.", suggest(flow, known))
    found = [known[flow]] if flow else list(known.values())
    if json:
        show.print_json(found)
        return
    for each in found:
        typer.secho(f"\n{each.name}  {each.help}", bold=True)
        rows = [(p.name, " ".join(map(str, p.choices)), p.default, p.help) for p in each.parameters]
        if rows:
            show.print_table(("Parameter", "Choices", "Default", ""), rows)


def _flows(url: str | None, topology: Path | None) -> list[FlowView]:
    if url and not topology:
        return connect(url).request(list[FlowView], "GET", "/v1/flows", timeout=10)
    from ..controller.api.flow_views import flow_views
    from ..devices.functions import installed
    from ..topology.tree import load

    return flow_views(load(topology, installed()))


def _flows_for_completion(context: typer.Context) -> list[FlowView]:
    with suppress(Fault):  # The error is reported when the command runs.
        return _flows(context.params.get("url"), context.params.get("topology"))
    return []
