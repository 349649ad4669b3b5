"""Queries on projects, roles, tokens and sessions."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, select

from ...model.access import Role
from ..database.rows import insert_missing
from ..database.tables import projects, roles, sessions, tokens
from .requester import ADMINISTRATOR, EVERY_PROJECT, Requester

_FIRST_TOKEN_ID = "first"
_SESSIONS_PER_TOKEN = 100


class StoredToken(NamedTuple):
    sha256: str
    requester: str
    created: float
    id: str
    project: str
    label: str
    expires: float | None = None

    @property
    def valid(self) -> bool:
        return self.expires is None or time.time() < self.expires


class StoredSession(NamedTuple):
    sha256: str
    token: str
    expires: float


@dataclass(frozen=True)
class AccessState:
    projects: dict[str, int]
    """The priority of each project."""
    accounts: dict[str, Requester]
    tokens: dict[str, StoredToken]
    sessions: dict[str, StoredSession]


def load(connection: Connection) -> AccessState:
    accounts: dict[str, Requester] = {}
    for row in connection.execute(select(roles).order_by(roles.c.requester)):
        accounts.setdefault(row.requester, Requester(row.requester, {})).roles[row.project] = row.role
    token_rows = connection.execute(select(tokens).order_by(tokens.c.created)).mappings()
    return AccessState(
        projects={row.name: row.priority for row in connection.execute(select(projects))},
        accounts=accounts,
        tokens={row["sha256"]: StoredToken(**row) for row in token_rows},
        sessions={row["sha256"]: StoredSession(**row) for row in connection.execute(select(sessions)).mappings()},
    )


def initialize(connection: Connection, first_token: str) -> None:
    """Runs at each start. Creates the default project and the administrator, whose first token has this hash."""
    add_project(connection, "default")
    set_role(connection, ADMINISTRATOR, EVERY_PROJECT.value, "administrator")
    superseded = tokens.c.id == _FIRST_TOKEN_ID, tokens.c.sha256 != first_token, tokens.c.expires.is_(None)
    connection.execute(tokens.delete().where(*superseded))
    token = StoredToken(first_token, ADMINISTRATOR, time.time(), _FIRST_TOKEN_ID, "*", "The first token")
    add_token(connection, token, None)


def add_project(connection: Connection, name: str) -> None:
    insert_missing(connection, projects, [{"name": name}])


def set_priority(connection: Connection, name: str, priority: int) -> None:
    connection.execute(projects.update().filter_by(name=name).values(priority=priority))


def set_role(connection: Connection, requester: str, project: str, role: Role | None) -> None:
    connection.execute(roles.delete().filter_by(requester=requester, project=project))
    if role:
        insert_missing(connection, roles, [{"requester": requester, "project": project, "role": role}])
        return
    # Revoke the tokens that are left without access. They must not work again if the name gets a role later.
    own = select(tokens.c.sha256).filter_by(requester=requester)
    if not connection.scalar(select(roles.c.project).filter_by(requester=requester).limit(1)):
        revoke(connection, connection.scalars(own).all())
    elif project != EVERY_PROJECT:
        revoke(connection, connection.scalars(own.filter_by(project=project)).all())


def add_token(connection: Connection, token: StoredToken, role: Role | None) -> None:
    if role:
        set_role(connection, token.requester, token.project, role)
    insert_missing(connection, tokens, [token._asdict()])


def revoke(connection: Connection, hashes: Sequence[str]) -> None:
    connection.execute(tokens.update().where(tokens.c.sha256.in_(hashes)).values(expires=0))


def add_session(connection: Connection, session: StoredSession) -> None:
    own = select(sessions.c.sha256).filter_by(token=session.token).order_by(sessions.c.expires.desc())
    surplus = sessions.c.sha256.in_(own.offset(_SESSIONS_PER_TOKEN - 1))
    connection.execute(sessions.delete().where(surplus | (sessions.c.expires < time.time())))
    insert_missing(connection, sessions, [session._asdict()])


def remove_session(connection: Connection, sha256: str) -> None:
    connection.execute(sessions.delete().filter_by(sha256=sha256))
