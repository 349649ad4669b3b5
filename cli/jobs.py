"""`oakgall jobs` and `oakgall tree`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from ..model.job import Job
from ..model.tree import DeviceView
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


def _steering(action: str, description: str) -> None:
    @jobs.command(action, help=description)
    def _(job: JobId, url: Url = None) -> None:
        from ..client import Client

        print(job, Client(url).request(Job, "POST", f"/v1/jobs/{job}/{action}").state)


_steering("cancel", "End a job now.")
_steering("pause", "Start no more of a job's tasks.")
_steering("resume", "Have a paused job go on.")
_steering("retry", "Redo what a failed or cancelled job did not finish.")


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
