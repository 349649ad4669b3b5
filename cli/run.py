"""`oakgall run` and `oakgall submit`."""

import uuid
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ..model.failure import Fault
from . import show
from .connection import cluster, connect_with_retries
from .exit_codes import exit_code
from .flows import complete_flow, complete_parameter
from .folders import find_inputs, save_results
from .options import Json, Output, Url

app = typer.Typer()

Flow = Annotated[
    str,
    typer.Argument(
        description="The flow, such as typeset, convert, render, ocr, text or export.", autocompletion=complete_flow
    ),
]
Files = Annotated[
    list[Path] | None,
    typer.Argument(
        exists=True, metavar="FILE", description="The input files. A folder stands for all the files below it."
    ),
]
Params = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        "-p",
        metavar="NAME=VALUE",
        description="A parameter. `oakgall flows` lists them.",
        autocompletion=complete_parameter,
    ),
]
Assets = Annotated[
    list[Path] | None, typer.Option(exists=True, description="A file that the content refers to, or a folder of them.")
]


@app.command()
def run(
    flow: Flow,
    files: Files = None,
    param: Params = None,
    asset: Assets = None,
    output: Output = Path(),
    topology: Annotated[Path | None, typer.Option(description="The topology of the embedded cluster.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Run a flow on some files and save the results. Without --url, it starts a temporary, embedded cluster."""
    params = _read_params(param or ())
    cmd_id = params.pop("cmd_id", "") or params.pop("cmd-id", "") or uuid.uuid4().hex
    inputs = find_inputs(files or (), output)
    paths, assets = [each.path for each in inputs], [each.path for each in find_inputs(asset or (), output)]
    output.mkdir(parents=True, exist_ok=True)  # Fail before the work, not after it.
    with cluster(url, topology) as client, _job_hint_on_error(cmd_id if url else ""), show.progress_bar() as report:
        job = client.run(flow, paths, params, assets=assets, cmd_id=cmd_id, on_progress=report)
        if not url:  # An embedded cluster ends with this command, so even an async job is awaited.
            job = client.wait(job, report)
        saved = save_results(client, job, output, report, inputs)
    if json:
        show.print_json(job)
    else:
        for path in saved:
            print(path)
    show.print_findings_and_errors(job, paths)
    if not url and not job.ended:
        remedy = "Add -p verify=never, or run it on a server (`oakgall up`) and verify in its console."
        raise Fault("needs-verifier", "A document needs a verifier, and an embedded cluster has none.", remedy)
    raise typer.Exit(exit_code([job]))


@app.command()
def submit(
    command: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, description="An XML file with a <Command> or <Commands>.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", file_okay=False, description="Save the results in this folder.")
    ] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Send an XML command to the server, and show its jobs."""
    client = connect_with_retries(url)
    with show.progress_bar() as report:
        answer = client.submit(command.read_bytes())
        jobs = answer if isinstance(answer, list) else [answer]
        if output:
            results = [save_results(client, job, output, report) for job in jobs]
        else:
            results = [[client.url_of(file) for file in job.files] for job in jobs]
    if json:
        show.print_json(answer)
    else:
        for job, files in zip(jobs, results, strict=True):
            print(job.id, job.state, *files)
            if job.ended:
                show.print_findings_and_errors(job)
    raise typer.Exit(exit_code(jobs))


def _read_params(typed: Iterable[str]) -> dict[str, str]:
    params: dict[str, str] = {}
    for each in typed:
        name, equals, value = each.partition("=")
        if not equals:
            raise Fault("bad-parameter", f"'-p {each}' has no value.", "Write -p NAME=VALUE.")
        params[name] = value
    return params


@contextmanager
def _job_hint_on_error(cmd_id: str) -> Generator[None]:
    """If the connection is lost or the user interrupts, says how to find the job, which runs on."""
    try:
        yield
    except (KeyboardInterrupt, OSError, Fault) as error:
        refused = isinstance(error, Fault) and error.failure.code != "unreachable"
        if cmd_id and not refused:
            show.print_note(f"If the server has accepted the job, `oakgall jobs --cmd-id {cmd_id}` finds it.")
        raise
