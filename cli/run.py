"""`oakgall run` and `oakgall submit`."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..model.failure import Fault
from ..model.job import Job
from ..model.naming import natural_order
from .options import Json, Url

if TYPE_CHECKING:
    from ..client import Client

app = typer.Typer()

Output = Annotated[Path, typer.Option("--output", "-o", file_okay=False, description="The folder for the results.")]


@app.command()
def run(
    flow: Annotated[str, typer.Argument(description="Such as typeset, convert, render, ocr, text or export.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, metavar="FILE...", description="Files, or folders with all below them."),
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option("--param", "-p", metavar="NAME=VALUE", description="`oakgall flows` lists them.")
    ] = None,
    asset: Annotated[
        list[Path] | None,
        typer.Option(exists=True, description="A file that the content refers to, or a folder of them."),
    ] = None,
    output: Output = Path(),
    topology: Annotated[Path | None, typer.Option(description="The topology of the embedded cluster.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Run a flow on some files and save the results. With no server named, it runs on an embedded cluster."""
    for each in param or ():
        if "=" not in each:
            raise Fault("bad-parameter", f"'-p {each}' has no value.", "Write -p NAME=VALUE.")
    params = {name: value for name, _, value in (each.partition("=") for each in param or ())}
    inputs = [found for path in files or () for found in _files_in(path, output)]
    assets = [file for path in asset or () for file, _ in _files_in(path, output)]
    with cluster(url, topology) as client:
        from . import show

        with show.progress_bar() as on_progress:
            job = client.run(flow, [file for file, _ in inputs], params, assets=assets, on_progress=on_progress)
            job = job if url else client.wait(job, on_progress)  # An embedded cluster ends with this command.
        saved = save(client, job, output, [folder for _, folder in inputs])
    if json:
        show.print_json(job)
    else:
        print(*saved, sep="\n", end="\n" if saved else "")
    show.print_remarks(job)
    if not url and not job.ended:
        remedy = "Add -p verify=never, or run it on a server (`oakgall up`) and verify in its console."
        raise Fault("needs-verifier", "A document needs a verifier, and an embedded cluster has none.", remedy)
    raise typer.Exit(_exit_code([job]))


@app.command()
def submit(
    command: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="COMMAND.xml")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", description="Save the results in this folder.")
    ] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Send a <Command> or <Commands> to the controller, and show its jobs."""
    from ..client import Client
    from . import show

    client = Client(url)
    with show.progress_bar():
        answer = client.submit(command.read_bytes())
    jobs = answer if isinstance(answer, list) else [answer]
    if json:
        show.print_json(answer)
    for job in jobs:
        files = save(client, job, output) if output else [client.url + file.href for file in job.files]
        if not json:
            print(job.id, job.state, *files)
            if job.ended:
                show.print_remarks(job)
    raise typer.Exit(_exit_code(jobs))


@contextmanager
def cluster(url: str | None, topology: Path | None = None) -> Generator["Client"]:
    if url:
        from ..client import Client

        client = Client(url)
        client.request(object, "GET", "/v1/flows")  # A wrong address is said at once, before the client gets patient.
        yield client
        return
    from .hosting import embedded

    with embedded(topology) as (address, token):
        from ..client import Client

        yield Client(address, token, patience=0)


def save(client: "Client", job: Job, folder: Path, subfolders: Sequence[Path] = ()) -> list[Path]:
    """`subfolders` says for each input where below the folder its results belong."""
    places = {str(number): subfolder for number, subfolder in enumerate(subfolders, 1)}
    return [client.download(file, folder / places.get("".join(file.origin[:1]), "") / file.name) for file in job.files]


def _files_in(path: Path, output: Path) -> Iterator[tuple[Path, Path]]:
    """Each file with its subfolder, in natural order. Hidden files and the output folder are passed by."""
    if not path.is_dir():
        yield path, Path()
        return
    for folder, subfolders, names in os.walk(path, onerror=_raise, followlinks=True):
        subfolders[:] = [name for name in _visible(subfolders) if Path(folder, name).resolve() != output.resolve()]
        yield from ((Path(folder, name), Path(folder).relative_to(path)) for name in _visible(names))


def _raise(error: OSError) -> None:
    raise error


def _visible(names: list[str]) -> list[str]:
    return sorted((name for name in names if not name.startswith(".")), key=natural_order)


def _exit_code(jobs: list[Job]) -> int:
    if any(job.error and job.error.blame == "system" for job in jobs):
        return 3
    if any(job.state in ("failed", "cancelled") for job in jobs):
        return 1
    return 4 if any(job.state in ("paused", "review") for job in jobs) else 0
