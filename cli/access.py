"""`oakgall project` and `oakgall token`."""

from collections.abc import Sequence
from json import loads
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import typer

from ..model.access import Change, IssuedToken, Member, Project, Role, Token
from ..model.failure import Fault
from ..model.schedules import Windows
from . import show
from .connection import connect
from .options import Json, Url

T = TypeVar("T")

app = typer.Typer()
project = typer.Typer(description="Manage projects, their members and their windows.", no_args_is_help=True)
token = typer.Typer(description="Create, list and revoke tokens.", no_args_is_help=True)
app.add_typer(project, name="project")
app.add_typer(token, name="token")

Scope = Annotated[str, typer.Argument(metavar="PROJECT", description="A project, or '*' for every project.")]


@project.command("list")
def list_projects(url: Url = None, json: Json = False) -> None:
    """List your projects, with your role in each and its priority."""
    _list(_ask(url, list[Project], "GET", "projects"), json, "name", "role", "priority")


@project.command("create")
def create_project(name: str, url: Url = None) -> None:
    """Create a project."""
    _ask(url, object, "PUT", "projects", name)
    print(f"Give it a member with `oakgall token create REQUESTER --project {name} --role submitter`.")


@project.command("remove")
def remove_project(name: str, url: Url = None) -> None:
    """Remove a project that has no jobs, templates or timetables, with all else that it has."""
    _ask(url, object, "DELETE", "projects", name)


@project.command("priority", context_settings={"ignore_unknown_options": True})  # Or -1 would be an option.
def set_priority(
    name: str,
    priority: Annotated[int, typer.Argument(ge=-1000, le=1000, description="Projects begin with 0.")],
    url: Url = None,
) -> None:
    """Put a project ahead of those with a lower priority. Projects of equal priority share the devices."""
    _ask(url, object, "PUT", "projects", name, "priority", json={"priority": priority})


@project.command()
def members(name: Scope, url: Url = None, json: Json = False) -> None:
    """List who has a role in a project."""
    _list(_ask(url, list[Member], "GET", "projects", name, "members"), json, "requester", "role")


@project.command()
def grant(name: Scope, requester: str, role: Role, url: Url = None) -> None:
    """Give a requester a role, in place of the one that it had in the project."""
    _ask(url, object, "PUT", "projects", name, "members", requester, json={"role": role})


@project.command()
def dismiss(name: Scope, requester: str, url: Url = None) -> None:
    """Take a requester's role away, and revoke its tokens for the project."""
    _ask(url, object, "DELETE", "projects", name, "members", requester)


@project.command()
def windows(
    name: str,
    file: Annotated[Path | None, typer.Argument(exists=True, dir_okay=False, description="New windows.")] = None,
    url: Url = None,
) -> None:
    """Print a project's execution windows as JSON, or set them from such a file."""
    try:
        wanted = loads(file.read_bytes()) if file else None
    except ValueError as error:
        raise Fault("bad-option", f"{file} is not JSON: {error}.", "Mend it.") from None
    show.print_json(_ask(url, Windows, "PUT" if file else "GET", "projects", name, "windows", json=wanted))


@project.command()
def resume(name: str, url: Url = None) -> None:
    """Resume all of a project's jobs that wait for a resume."""
    print("Jobs resumed:", _ask(url, dict[str, int], "POST", "projects", name, "resume")["resumed"])


@project.command()
def changes(
    name: Annotated[str, typer.Argument(description="Only in this project.")] = "",
    limit: int = 50,
    url: Url = None,
    json: Json = False,
) -> None:
    """List what administrators have changed, newest first."""
    found = _ask(url, list[Change], "GET", "changes", params={"project": name, "limit": limit})
    _list(found, json, "at", "requester", "project", "action", "request", "detail")


@token.command("create")
def create_token(
    requester: str,
    project: Annotated[
        str, typer.Option(description="The one project that it opens. By default 'default' with --role, else all.")
    ] = "",
    role: Annotated[Role | None, typer.Option(description="Make the requester a member of that project.")] = None,
    label: Annotated[str, typer.Option(description="What it is for.")] = "",
    days: Annotated[float | None, typer.Option(description="After which it expires.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Create a token and print it. It cannot be shown again."""
    project = project or ("default" if role else "*")
    order = {"requester": requester, "project": project, "role": role, "label": label, "days": days}
    issued = _ask(url, IssuedToken, "POST", "tokens", json=order)
    if json:
        show.print_json(issued)
    else:
        print(issued.token)
        show.print_note(f"It is shown this once. Revoke it with `oakgall token revoke {issued.id}`.")


@token.command("list")
def list_tokens(url: Url = None, json: Json = False) -> None:
    """List the tokens of the projects that you administer."""
    _list(_ask(url, list[Token], "GET", "tokens"), json, "id", "requester", "project", "label", "created", "expires")


@token.command()
def revoke(key: Annotated[str, typer.Argument(metavar="ID")], url: Url = None) -> None:
    """Revoke a token at once."""
    _ask(url, object, "DELETE", "tokens", key)


def _ask(url: str | None, kind: type[T], method: str, *steps: str, **arguments: Any) -> T:
    return connect(url).request(kind, method, "/v1/" + "/".join(quote(step, safe="") for step in steps), **arguments)


def _list(found: Sequence[object], json: bool, *fields: str) -> None:
    if json:
        show.print_json(found)
    else:
        rows = ([getattr(each, field) for field in fields] for each in found)
        show.print_table([field.title() for field in fields], rows)
