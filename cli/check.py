"""`oakgall check` and `oakgall doctor`."""

import typer

from .options import Json, OptionalTopology, TopologyFile

app = typer.Typer()


@app.command()
def check(topology: TopologyFile) -> None:
    """Check a topology. A mistake is named with its file, line and remedy."""
    from ..devices.functions import installed
    from ..topology.tree import load

    checked = load(topology, installed())
    devices = sum(1 for _ in checked.root.edges())
    print(f"{topology} is sound: {devices} devices on {', '.join(checked.hosts)}; flows {', '.join(checked.commands)}.")


@app.command()
def doctor(topology: OptionalTopology = None, json: Json = False) -> None:
    """Say what each function finds on this machine, and what to install for those that cannot work."""
    from ..devices.functions import installed
    from ..topology.tree import load
    from . import show

    devices = (device for _, device in load(topology, installed()).root.edges())
    surveys = {device.path: device.function.survey(device.settings) for device in devices if device.function}
    if json:
        show.print_json(surveys)
    else:
        rows = (
            (
                path,
                "missing" if each.missing else "ok",
                each.version,
                each.missing or " ".join(sorted(each.languages or ())),
            )
            for path, each in surveys.items()
        )
        show.print_table(("Device", "State", "Version", ""), rows)
    raise typer.Exit(any(survey.missing for survey in surveys.values()))
