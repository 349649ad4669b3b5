"""`oakgall run` and `oakgall submit`."""

from collections.abc import Generator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..model.failure import Fault
from ..model.job import Job
from .options import Json, Url

if TYPE_CHECKING:
    from ..client import Client

app = typer.Typer()

Output = Annotated[Path, typer.Option("--output", "-o", file_okay=False, help="The folder for the results.")]


@app.command()
def run(
    flow: Annotated[str, typer.Argument(help="Such as typeset, convert, render, ocr, text or export.")],
    files: Annotated[list[Path] | None, typer.Argument(exists=True, dir_okay=False, metavar="FILE...")] = None,
    param: Annotated[list[str] | None, typer.Option("--param", "-p", metavar="NAME=VALUE")] = None,
    asset: Annotated[
        list[Path] | None, typer.Option(exists=True, dir_okay=False, help="A file that the content refers to.")
    ] = None,
    output: Output = Path(),
    topology: Annotated[Path | None, typer.Option(help="The topology of the embedded cluster.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Run a flow on some files and save the results. With no server named, it runs on an embedded cluster."""
    from . import show

    for each in param or ():
        if "=" not in each:
            raise Fault("bad-parameter", f"'-p {each}' has no value.", "Write -p NAME=VALUE.")
    params = {name: value for name, _, value in (each.partition("=") for each in param or ())}
    with cluster(url, topology) as client:
        with show.progress_bar() as on_progress:
            job = client.wait(client.start(flow, files or (), params, asset or ()), on_progress)
        saved = save(client, job, output)
    if json:
        show.print_json(job)
    else:
        print(*saved, sep="\n", end="\n" if saved else "")
    show.print_remarks(job)
    raise typer.Exit(job.state in ("failed", "cancelled"))


@app.command()
def submit(
    command: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="COMMAND.xml")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save the results in this folder.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Send a <Command> or <Commands> to the controller, and show its jobs."""
    from ..client import Client
    from . import show

    client = Client(url)
    headers = {"Content-Type": "application/xml"}
    answer = client.request(Job | list[Job], "POST", "/v1/commands", content=command.read_bytes(), headers=headers)
    jobs = answer if isinstance(answer, list) else [answer]
    if json:
        show.print_json(answer)
    for job in jobs:
        files = save(client, job, output) if output else [client.url + file.href for file in job.files]
        if not json:
            print(job.id, job.state, *files)
            show.print_remarks(job) if job.ended else None
    raise typer.Exit(any(job.state in ("failed", "cancelled") for job in jobs))


@contextmanager
def cluster(url: str | None, topology: Path | None = None) -> Generator["Client"]:
    from ..client import Client

    if url:
        yield Client(url)
        return
    from .hosting import embedded

    with embedded(topology) as (address, token):
        yield Client(address, token)


def save(client: "Client", job: Job, folder: Path) -> list[Path]:
    """No file is ever overwritten, least of all an input: a name that is taken gets a number."""
    saved: list[Path] = []
    for file in job.files:
        wanted = folder / file.name
        wanted.parent.mkdir(parents=True, exist_ok=True)
        names = (wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}") for number in count(1))
        saved.append(next(path for path in names if not path.exists()))
        client.download(file, saved[-1])
    return saved
