"""Who is calling, and what they may do in which project."""

import hashlib
import time
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select

from ..model.failure import Fault, suggest
from .database import bulk, tables
from .database.connection import Database

Role = Literal["administrator", "submitter", "verifier", "viewer"]
EVERY_PROJECT = "*"
ADMINISTRATOR = "admin"


@dataclass(frozen=True)
class Requester:
    """An account, whatever its tokens."""

    name: str
    roles: dict[str, Role]

    def may(self, role: Role, project: str) -> bool:
        held = {self.roles.get(project), self.roles.get(EVERY_PROJECT)} - {None}
        return bool(held) if role == "viewer" else bool(held & {role, "administrator"})


class Access:
    """Kept in memory, since every request asks and only this controller writes."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_token: dict[str, Requester] = {}
        self.projects: set[str] = set()

    async def start(self, first_token: str) -> None:
        await self._database.write(_found, _hash(first_token))
        self.projects, self._by_token = await self._database.read(_load)

    def requester(self, token: str) -> Requester:
        if requester := self._by_token.get(_hash(token)):
            return requester
        raise Fault("unauthorized", "The token is missing or unknown.", "Send 'Authorization: Bearer TOKEN'.")

    def visible_projects(self, requester: Requester) -> list[str]:
        return sorted(project for project in self.projects if requester.may("viewer", project))

    def require(self, requester: Requester, role: Role, project: str) -> None:
        """A project that the requester cannot see is refused just as one that does not exist."""
        if project != EVERY_PROJECT and not (project in self.projects and requester.may("viewer", project)):
            remedy = suggest(project, self.visible_projects(requester))
            raise Fault("not-found", f"There is no project '{project}'.", remedy)
        if not requester.may(role, project):
            raise Fault("forbidden", f"This needs the role '{role}'.", "Ask an administrator for it.")


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _found(connection: Connection, token: str) -> None:
    bulk.insert(connection, tables.projects, [("default",)])
    bulk.insert(connection, tables.requesters, [(ADMINISTRATOR,)])
    bulk.insert(connection, tables.roles, [(ADMINISTRATOR, EVERY_PROJECT, "administrator")])
    connection.execute(tables.tokens.delete().where(tables.tokens.c.requester == ADMINISTRATOR))
    bulk.insert(connection, tables.tokens, [(token, ADMINISTRATOR, time.time())])


def _load(connection: Connection) -> tuple[set[str], dict[str, Requester]]:
    requesters = {name: Requester(name, {}) for name in connection.scalars(select(tables.requesters.c.name))}
    for row in connection.execute(select(tables.roles)):
        requesters[row.requester].roles[row.project] = row.role
    by_token = {row.sha256: requesters[row.requester] for row in connection.execute(select(tables.tokens))}
    return set(connection.scalars(select(tables.projects.c.name))), by_token
