"""Projects, members, tokens and the log of administrative changes, as the API shows them."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

Role = Literal["administrator", "submitter", "verifier", "viewer"]


class Project(Struct):
    name: str
    role: Role
    """The caller's role in the project."""
    priority: int = 0


class ProjectPriority(Struct, forbid_unknown_fields=True):
    priority: Annotated[int, Meta(ge=-1000, le=1000, description="From -1000 to 1000; a higher one goes first.")]


class Member(Struct):
    requester: str
    role: Role


class Grant(Struct, forbid_unknown_fields=True):
    role: Role


class TokenOrder(Struct, forbid_unknown_fields=True):
    requester: Annotated[str, Meta(description="Up to 100 letters, digits and `.@+-_`.")]
    project: Annotated[str, Meta(description="The project that the token is for, or `*` for all of the requester's.")]
    role: Annotated[Role | None, Meta(description="Makes the requester a member of that project.")] = None
    label: Annotated[
        str, Meta(max_length=200, pattern=r"^[^\x00-\x1f]*$", description="Say in one line what the token is for.")
    ] = ""
    days: Annotated[float, Meta(gt=0, le=36500)] | None = None


class Token(Struct):
    id: str
    requester: str
    project: str
    label: str
    created: datetime
    expires: datetime | None


class IssuedToken(Token):
    token: str
    """The token itself, which is shown only when it is issued."""


class Change(Struct):
    """Something that an administrator did."""

    id: int
    at: datetime
    requester: str
    project: str
    action: str
    request: str
    detail: str
