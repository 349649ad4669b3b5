"""`oakgall check` and `oakgall doctor`."""

import typer

from . import show
from .options import Json, OptionalTopology, TopologyFile

app = typer.Typer()


@app.command()
def check(topology: TopologyFile) -> None:
    """Check a topology. A mistake is reported with its file, its line and how to fix it."""
    from .host.reload import read_topology

    checked = read_topology(topology)
    devices = sum(1 for _ in checked.root.edges())
    hosts, flows = ", ".join(checked.hosts), ", ".join(checked.commands)
    print(f"{topology} is valid. Devices: {devices}. Hosts: {hosts}. Flows: {flows}.")


@app.command()
def doctor(topology: OptionalTopology = None, json: Json = False) -> None:
    """Show what each function finds on this machine, and what to install if it cannot work."""
    from .host.reload import read_topology

    devices = (device for _, device in read_topology(topology).root.edges())
    surveys = {device.path: device.function.survey(device.settings) for device in devices if device.function}
    rows: list[tuple[str, ...]] = []
    for path, survey in surveys.items():
        state = "ok" if not survey.missing else "optional" if survey.optional else "missing"
        rows.append((path, state, survey.version, survey.missing or " ".join(sorted(survey.languages or ()))))
    show.print_json_or_table(json, surveys, ("Device", "State", "Version", ""), rows)
    raise typer.Exit(any(survey.missing and not survey.optional for survey in surveys.values()))
