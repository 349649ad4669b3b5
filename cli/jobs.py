"""`oakgall jobs`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ..model.job import Job
from . import show
from .connection import connect, connect_with_retries
from .exit_codes import exit_code
from .folders import save_results
from .options import Json, Output, Url

app = typer.Typer()
jobs = typer.Typer()
app.add_typer(jobs, name="jobs")

JobId = Annotated[str, typer.Argument(metavar="ID", description="As shown by `oakgall jobs`.")]


@jobs.callback(invoke_without_command=True)
def list_jobs(
    context: typer.Context,
    state: Annotated[
        str, typer.Option(description="Only jobs in these states, such as failed or queued,running.")
    ] = "",
    flow: Annotated[str, typer.Option(description="Only the jobs of this flow.")] = "",
    project: Annotated[str, typer.Option(description="Only the jobs of this project.")] = "",
    cmd_id: Annotated[str, typer.Option(description="Only the jobs with this CmdId, which their sender chose.")] = "",
    limit: Annotated[int, typer.Option(description="The most jobs to list, up to 1000.")] = 20,
    url: Url = None,
    json: Json = False,
) -> None:
    """List jobs, newest first. The subcommands show, save or control one job."""
    if context.invoked_subcommand:
        if url:  # Passes the option on to the subcommand in `jobs --url X cancel ID`.
            os.environ["OAKGALL_URL"] = url
        return
    found = connect(url).jobs(state=state, flow=flow, project=project, cmd_id=cmd_id, limit=limit)
    rows = ((job.id, job.created, job.flow, job.cmd_id, job.state, _note(job)) for job in found)
    show.print_json_or_table(json, found, ("Id", "Created", "Flow", "CmdId", "State", ""), rows)


@jobs.command("show")
def show_job(job: JobId, url: Url = None, json: Json = False) -> None:
    """Show a job with its stages."""
    found = connect(url).job(job)
    if json:
        show.print_json(found)
    else:
        print(found.id, found.flow, found.state, *(file.name for file in found.files))
        show.print_stages(found)
        show.print_findings_and_errors(found)


@jobs.command()
def save(job: JobId, output: Output = Path(), url: Url = None) -> None:
    """Wait for a job, and save its results."""
    client = connect_with_retries(url)
    with show.progress_bar() as report:
        found = client.wait(client.job(job), report)
        saved = save_results(client, found, output, report)
    for path in saved:
        print(path)
    show.print_findings_and_errors(found)
    raise typer.Exit(exit_code([found]))


@jobs.command()
def cancel(job: JobId, url: Url = None) -> None:
    """Cancel a job."""
    print(job, connect(url).steer(job, "cancel").state)


@jobs.command()
def pause(job: JobId, url: Url = None) -> None:
    """Pause a job. Its running tasks finish, and no more are started."""
    print(job, connect(url).steer(job, "pause").state)


@jobs.command()
def resume(job: JobId, url: Url = None) -> None:
    """Resume a paused job."""
    print(job, connect(url).steer(job, "resume").state)


@jobs.command()
def retry(
    job: JobId,
    password: Annotated[
        str, typer.Option(description="The input's password, if it has one. A job's password is erased when it ends.")
    ] = "",
    url: Url = None,
) -> None:
    """Run the unfinished parts of a failed or cancelled job again."""
    secrets = {"password": password} if password else {}
    print(job, connect(url).steer(job, "retry", **secrets).state)


def _note(job: Job) -> str:
    if job.error:
        return job.error.message
    return f"waiting for {job.waiting_for}" if job.waiting_for else ""
