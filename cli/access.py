"""`oakgall project` and `oakgall token`."""

from collections.abc import Sequence
from json import JSONDecodeError, loads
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
project = typer.Typer(description="Manage projects, their members and their execution windows.", no_args_is_help=True)
token = typer.Typer(description="Create, list and revoke tokens.", no_args_is_help=True)
app.add_typer(project, name="project")
app.add_typer(token, name="token")

ProjectName = Annotated[str, typer.Argument(metavar="PROJECT", description="The project's name.")]
Requester = Annotated[str, typer.Argument(description="The name of the person or system that sends requests.")]
Scope = Annotated[str, typer.Argument(metavar="PROJECT", description="A project, or '*' for every project.")]


@project.command("list")
def list_projects(url: Url = None, json: Json = False) -> None:
    """List your projects, with your role in each and its priority."""
    _print_list(_request(url, list[Project], "GET", "projects"), json, "name", "role", "priority")


@project.command("create")
def create_project(name: ProjectName, url: Url = None) -> None:
    """Create a project."""
    _request(url, object, "PUT", "projects", name)
    print(f"Give it a member with `oakgall token create REQUESTER --project {name} --role submitter`.")


@project.command("remove")
def remove_project(name: ProjectName, url: Url = None) -> None:
    """Remove a project with its members, tokens and settings. It must have no jobs, templates or timetables."""
    _request(url, object, "DELETE", "projects", name)


@project.command("priority", context_settings={"ignore_unknown_options": True})  # Lets -1 be an argument.
def set_priority(
    name: ProjectName,
    priority: Annotated[int, typer.Argument(ge=-1000, le=1000, description="A new project has the priority 0.")],
    url: Url = None,
) -> None:
    """Put a project ahead of those with a lower priority. Projects of equal priority share the devices."""
    _request(url, object, "PUT", "projects", name, "priority", json={"priority": priority})


@project.command()
def members(name: Scope, url: Url = None, json: Json = False) -> None:
    """List who has a role in a project."""
    _print_list(_request(url, list[Member], "GET", "projects", name, "members"), json, "requester", "role")


@project.command()
def grant(name: Scope, requester: Requester, role: Role, url: Url = None) -> None:
    """Give a requester a role. It replaces the role that the requester had in the project."""
    _request(url, object, "PUT", "projects", name, "members", requester, json={"role": role})


@project.command()
def dismiss(name: Scope, requester: Requester, url: Url = None) -> None:
    """Remove a requester's role, and revoke its tokens for the project."""
    _request(url, object, "DELETE", "projects", name, "members", requester)


@project.command()
def windows(
    name: ProjectName,
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, description="A JSON file of windows to set.")
    ] = None,
    url: Url = None,
) -> None:
    """Print the times at which a project's jobs may run, as JSON, or set them from such a file."""
    try:
        wanted = loads(file.read_bytes()) if file else None
    except ValueError as error:
        remedy = f"Correct line {error.lineno}." if isinstance(error, JSONDecodeError) else "Save it as UTF-8."
        raise Fault("bad-option", f"{file} is not JSON.", remedy) from None
    show.print_json(_request(url, Windows, "PUT" if file else "GET", "projects", name, "windows", json=wanted))


@project.command()
def resume(name: ProjectName, url: Url = None) -> None:
    """Resume a project's paused jobs, except those that wait for an execution window."""
    print("Jobs resumed:", _request(url, dict[str, int], "POST", "projects", name, "resume")["resumed"])


@project.command()
def changes(
    name: Annotated[str, typer.Argument(description="List only the changes in this project.")] = "",
    limit: Annotated[int, typer.Option(description="The most changes to list.")] = 50,
    url: Url = None,
    json: Json = False,
) -> None:
    """List what administrators have changed, newest first."""
    found = _request(url, list[Change], "GET", "changes", params={"project": name, "limit": limit})
    _print_list(found, json, "at", "requester", "project", "action", "request", "detail")


@token.command("create")
def create_token(
    requester: Requester,
    project: Annotated[
        str, typer.Option(description="Limit the token to this project.", show_default="all; with --role, 'default'")
    ] = "",
    role: Annotated[Role | None, typer.Option(description="Make the requester a member of that project.")] = None,
    label: Annotated[str, typer.Option(description="A note on what the token is for.")] = "",
    days: Annotated[float | None, typer.Option(description="The number of days after which the token expires.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Create a token and print it. It cannot be shown again."""
    project = project or ("default" if role else "*")
    order = {"requester": requester, "project": project, "role": role, "label": label, "days": days}
    issued = _request(url, IssuedToken, "POST", "tokens", json=order)
    if json:
        show.print_json(issued)
    else:
        print(issued.token)
        show.print_note(f"The token is shown only once. Revoke it with `oakgall token revoke {issued.id}`.")


@token.command("list")
def list_tokens(url: Url = None, json: Json = False) -> None:
    """List the tokens of the projects that you administer."""
    _print_list(
        _request(url, list[Token], "GET", "tokens"), json, "id", "requester", "project", "label", "created", "expires"
    )


@token.command()
def revoke(
    key: Annotated[str, typer.Argument(metavar="ID", description="As shown by `oakgall token list`.")], url: Url = None
) -> None:
    """Revoke a token at once."""
    _request(url, object, "DELETE", "tokens", key)


def _request(url: str | None, kind: type[T], method: str, *segments: str, **arguments: Any) -> T:
    return connect(url).request(kind, method, "/v1/" + "/".join(quote(each, safe="") for each in segments), **arguments)


def _print_list(found: Sequence[object], json: bool, *fields: str) -> None:
    rows = ([getattr(each, field) for field in fields] for each in found)
    show.print_json_or_table(json, found, [field.title() for field in fields], rows)
