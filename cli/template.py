"""`oakgall template`: write templates, and manage those of a project."""

import io
import shutil
import time
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from ..model.failure import Fault, suggest
from ..model.job import Job, ResultFile
from ..model.template import TemplateView
from . import show
from .connection import cluster, connect
from .exit_codes import exit_code
from .options import Json, Url

if TYPE_CHECKING:
    from ..client import Client

commands = typer.Typer(description="Write and manage the templates that the flow 'typeset' uses.", no_args_is_help=True)
app = typer.Typer()
app.add_typer(commands, name="template")

Source = Annotated[Path, typer.Argument(exists=True, description="A template's folder or zip.")]
Name = Annotated[str, typer.Argument(description="The template's name.")]
Project = Annotated[str, typer.Option(description="The project that the template belongs to.")]


@commands.command()
def new(
    folder: Annotated[Path, typer.Argument(description="A folder that is empty or does not exist yet.")],
    shipped: Annotated[str, typer.Option("--from", description="A shipped template to copy, such as invoice.")] = "",
) -> None:
    """Start a new template from a small example, or from a copy of a shipped template."""
    from ..devices.formats.templates import SHIPPED, STARTER

    names = [each.name for each in SHIPPED.iterdir()]
    if shipped and shipped not in names:
        raise Fault("unknown-template", f"No template '{shipped}' is shipped.", suggest(shipped, names))
    if folder.is_file() or any(folder.glob("*")):
        raise Fault("bad-option", f"{folder} exists and is not an empty folder.", "Name another folder.")
    shutil.copytree(SHIPPED / shipped if shipped else STARTER, folder, dirs_exist_ok=True)
    print(f"Edit {folder / 'main.typ'} while `oakgall template preview {folder}` runs.")


@commands.command()
def add(
    source: Source,
    name: Annotated[
        str, typer.Option(description="The template's name. The default is the name of the folder or zip.")
    ] = "",
    project: Project = "default",
    url: Url = None,
    json: Json = False,
) -> None:
    """Upload a template. It becomes the next version if the cluster can typeset its sample."""
    route, archive = _route(name or _name(source), project), _zipped(source, _files(source))
    added = connect(url).request(
        TemplateView, "PUT", route, content=archive, headers={"Content-Type": "application/zip"}
    )
    if json:
        show.print_json(added)
    else:
        print(f"{added.name} is at version {added.version}.")


@commands.command("list")
def list_all(project: Project = "default", url: Url = None, json: Json = False) -> None:
    """List the project's templates and the shipped ones."""
    views = connect(url).request(list[TemplateView], "GET", "/v1/templates", params={"project": project})
    rows = ((each.name, each.version or "shipped", each.description) for each in views)
    show.print_json_or_table(json, views, ("Name", "Version", "Description"), rows)


@commands.command("show")
def show_one(
    name: Name,
    output: Annotated[Path | None, typer.Option("--output", "-o", description="Save its files as this zip.")] = None,
    version: Annotated[int, typer.Option(description="The version to save, or 0 for the current one.")] = 0,
    project: Project = "default",
    url: Url = None,
    json: Json = False,
) -> None:
    """Show what a template accepts, and its versions."""
    client = connect(url)
    view = client.request(TemplateView, "GET", _route(name, project))
    if output:
        client.download(_zip_of(view, version, project, output), output)
    if json:
        show.print_json(view)
        return
    print(f"{view.name}: {view.description}", f"Accepts {view.accepts}", sep="\n")
    if view.versions:
        rows = ((each.version, each.added, each.added_by, each.sha256[:12]) for each in view.versions)
        show.print_table(("Version", "Added", "By", "SHA-256"), rows)
    else:
        print("Shipped with Oakgall.")


@commands.command()
def remove(name: Name, project: Project = "default", url: Url = None) -> None:
    """Remove a template with all its versions. Jobs that were already accepted can still use it."""
    connect(url).request(type(None), "DELETE", _route(name, project))


@commands.command()
def preview(
    source: Source,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", description="The PDF to write. The default is NAME-preview.pdf.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", description="Typeset the sample once, and exit.")] = False,
    project: Project = "default",
    url: Url = None,
) -> None:
    """Typeset a template's sample each time a file changes. Without --url, it starts an embedded cluster."""
    output = (output or Path(f"{_name(source)}-preview.pdf")).resolve()
    if output.suffix.lower() != ".pdf" or not output.parent.is_dir():
        raise Fault("bad-option", f"Cannot write a PDF to {output}.", "Name a .pdf file in a folder that exists.")
    with cluster(url) as client, suppress(KeyboardInterrupt):
        for archive in _each_save(source, without=output):
            job = _typeset_sample(client, _name(source), archive, project, output)
            if once:
                raise typer.Exit(exit_code([job]))


def _each_save(source: Path, without: Path) -> Iterator[bytes]:
    """Yields the template's zip, first at once and then whenever one of its files has changed."""
    seen: dict[Path, int] | None = None
    while True:
        with suppress(FileNotFoundError):  # An editor that saves by renaming takes the file away for a moment.
            times = {file: file.stat().st_mtime_ns for file in _files(source) if file.resolve() != without}
            if times != seen:
                yield _zipped(source, list(times))
                seen = times
        time.sleep(0.1)


def _typeset_sample(client: "Client", name: str, archive: bytes, project: str, output: Path) -> Job:
    files = {"file": (f"{name}.zip", archive)}
    job = client.request(Job, "POST", "/v1/flows/template-sample", files=files, data={"project": project})
    show.print_findings_and_errors(job)
    for file in job.files:
        # Renamed into place, so that a viewer that reloads never sees half a file.
        hidden = client.download(file, output.with_name(f".{output.name}"))
        print(hidden.replace(output), flush=True)
    return job


def _zip_of(view: TemplateView, version: int, project: str, output: Path) -> ResultFile:
    if output.exists():
        raise Fault("bad-option", f"{output} exists.", "Name another file.")
    wanted = next((each for each in view.versions if each.version == (version or view.version)), None)
    if wanted is None:
        remedy = "Leave out --version." if view.versions else f"Use `oakgall template new DIR --from {view.name}`."
        raise Fault("not-found", f"The project has no such version of '{view.name}'.", remedy)
    href = f"{_route(view.name, project, '/zip')}&version={wanted.version}"
    return ResultFile(output.name, "application/zip", wanted.size, wanted.sha256, href)


def _name(source: Path) -> str:
    return source.resolve().name.removesuffix(".zip")


def _route(name: str, project: str, part: str = "") -> str:
    return f"/v1/templates/{quote(name, safe='')}{part}?project={quote(project, safe='')}"


def _files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    shown = [path for path in source.rglob("*") if not any(part[0] == "." for part in path.relative_to(source).parts)]
    for link in filter(Path.is_symlink, shown):
        if not link.resolve().is_relative_to(source.resolve()):
            raise Fault("bad-template", f"{link} is a link that leads out of the template.", "Copy the file in.")
    return sorted(filter(Path.is_file, shown))


def _zipped(source: Path, files: list[Path]) -> bytes:
    """Zips the files without their times, so that the same files give the same version."""
    if source.is_file():
        return source.read_bytes()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        for file in files:
            entry = zipfile.ZipInfo(file.relative_to(source).as_posix())
            entry.external_attr = 0o644 << 16
            writer.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
    return archive.getvalue()
