"""`oakgall jobs`, `flows` and `tree`: what a controller has."""

from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from ..model.job import Job
from ..model.tree import DeviceView, FlowView
from .options import Json, Url

app = typer.Typer()
jobs = typer.Typer()
app.add_typer(jobs, name="jobs")

JobId = Annotated[str, typer.Argument(metavar="ID")]


@jobs.callback(invoke_without_command=True)
def list_jobs(
    context: typer.Context,
    state: str = "",
    flow: str = "",
    project: str = "",
    cmd_id: str = "",
    limit: int = 20,
    url: Url = None,
    json: Json = False,
) -> None:
    """List jobs, newest first; or show or steer one."""
    if context.invoked_subcommand:
        return
    from ..client import Client
    from . import show

    params = {"state": state, "flow": flow, "project": project, "cmd_id": cmd_id, "limit": limit}
    found = Client(url).request(list[Job], "GET", "/v1/jobs", params=params)
    if json:
        show.print_json(found)
        return
    rows = ((job.id, f"{job.created.astimezone():%F %T}", job.flow, job.cmd_id, job.state, _note(job)) for job in found)
    show.print_table(("Id", "Created", "Flow", "CmdId", "State", ""), rows)


@jobs.command("show")
def show_job(job: JobId, url: Url = None, json: Json = False) -> None:
    """Show a job with its stages."""
    from ..client import Client
    from . import show

    found = Client(url).request(Job, "GET", f"/v1/jobs/{job}")
    if json:
        show.print_json(found)
        return
    print(found.id, found.flow, found.state, *(file.name for file in found.files))
    show.print_stages(found)
    show.print_remarks(found)


def _steering(action: Literal["cancel", "pause", "resume"], description: str) -> None:
    @jobs.command(action, description=description)
    def _(job: JobId, url: Url = None) -> None:
        from ..client import Client

        print(job, Client(url).steer(job, action).state)


_steering("cancel", "End a job now.")
_steering("pause", "Start no more of a job's tasks.")
_steering("resume", "Have a paused job go on.")


@jobs.command()
def retry(
    job: JobId,
    password: Annotated[
        str, typer.Option(description="For a job that needs one: it was erased when the job ended.")
    ] = "",
    url: Url = None,
) -> None:
    """Redo what a failed or cancelled job did not finish."""
    from ..client import Client

    print(job, Client(url).steer(job, "retry", **({"password": password} if password else {})).state)


@app.command()
def flows(url: Url = None, json: Json = False) -> None:
    """List the flows and their parameters. With no server named, those of the default topology."""
    from . import show
    from .run import cluster

    with cluster(url) as client:
        found = client.request(list[FlowView], "GET", "/v1/flows")
    if json:
        show.print_json(found)
        return
    for flow in found:
        show.out.print(f"\n{flow.name}  {flow.help}", style="bold")
        rows = ((p.name, "|".join(map(str, p.choices)), p.default, p.help) for p in flow.parameters)
        if flow.parameters:
            show.print_table(("Parameter", "Choices", "Default", ""), rows)


@app.command()
def tree(url: Url = None, json: Json = False) -> None:
    """Show the devices, with their state and load."""
    from ..client import Client
    from . import show

    root = Client(url).request(DeviceView, "GET", "/v1/tree")
    if json:
        show.print_json(root)
    else:
        show.print_table(("Device", "Host", "State", "Busy", "Waiting", "Offers"), _rows(root, "", ""))


def _rows(device: DeviceView, branch: str, indent: str) -> Iterator[tuple[object, ...]]:
    busy = f"{device.busy}/{device.slots}" if device.function else ""
    waiting = sum(queue.depth for queue in device.queues) or ""
    yield branch + device.name, device.host, device.state, busy, waiting, device.note or ", ".join(device.operations)
    for child in device.devices:
        last = child is device.devices[-1]
        yield from _rows(child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  "))


def _note(job: Job) -> str:
    return job.error.message if job.error else f"waiting for {job.waiting_for}" if job.waiting_for else ""
