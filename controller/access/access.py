"""Authenticates callers, checks their roles, and lets administrators manage projects, roles and tokens."""

import hashlib
import re
import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Concatenate, ParamSpec

from msgspec.structs import asdict
from sqlalchemy import Connection

from ...model.access import IssuedToken, Member, Role, Token, TokenOrder
from ...model.failure import Fault, suggest
from ..database.connection import Database
from . import queries, removal
from .changes import ChangeLog, administered_projects
from .queries import AccessState, StoredSession, StoredToken
from .requester import ADMINISTRATOR, EVERY_PROJECT, Requester, scope

P = ParamSpec("P")

SESSION_SECONDS = 12 * 3600
_PROJECT = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")
_REQUESTER = re.compile(r"\w[\w.@+-]{0,99}")


class Access:
    """Keeps all of its tables in memory, because every request reads them and only this controller writes them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._state = AccessState(projects={}, accounts={}, tokens={}, sessions={})
        self.changes = ChangeLog(database)
        self.on_priorities_changed: list[Callable[[dict[str, int]], None]] = []
        """These are called with the priorities of all projects."""
        self.on_project_removed: list[Callable[[str], None]] = []

    async def start(self, first_token: str) -> None:
        await self._write(queries.initialize, _hash(first_token))

    @property
    def projects(self) -> dict[str, int]:
        """The priority of each project."""
        return self._state.projects

    def account(self, name: str) -> Requester:
        """Returns the requester with its current roles, which may be none."""
        return self._state.accounts.get(name) or Requester(name, {})

    def authenticate(self, token: str) -> Requester:
        return self._requester_of(_hash(token))

    def authenticate_session(self, cookie: str) -> Requester:
        session = self._state.sessions.get(_hash(cookie))
        return self._requester_of(session.token if session and time.time() < session.expires else "")

    def visible_projects(self, requester: Requester) -> list[str]:
        return sorted(project for project in self.projects if requester.may("viewer", project))

    def require(self, requester: Requester, role: Role, project: str) -> None:
        """Refuses a requester who lacks the role. A project that it cannot see is refused as if it did not exist."""
        if project is not EVERY_PROJECT and not (project in self.projects and requester.may("viewer", project)):
            remedy = suggest(project, self.visible_projects(requester))
            raise Fault("not-found", f"There is no project '{project}'.", remedy)
        if not requester.may(role, project):
            where = "every project" if project is EVERY_PROJECT else f"the project '{project}'"
            raise Fault("forbidden", f"This needs the role '{role}' in {where}.", "Ask an administrator for it.")
        if role == "administrator":
            administered_projects.get([]).append(project)

    async def sign_in(self, token: str) -> str:
        """Starts a session and returns its cookie. The session ends early if the token expires or is revoked."""
        self.authenticate(token)
        cookie = secrets.token_urlsafe()
        session = StoredSession(_hash(cookie), _hash(token), time.time() + SESSION_SECONDS)
        await self._write(queries.add_session, session)
        return cookie

    async def sign_out(self, cookie: str) -> None:
        await self._write(queries.remove_session, _hash(cookie))

    async def add_project(self, name: str) -> None:
        if not _PROJECT.fullmatch(name):
            remedy = "Use up to 63 lower-case letters, digits, '-' and '_', and begin with a letter or digit."
            raise Fault("bad-parameter", f"'{name}' cannot be a project's name.", remedy)
        await self._write(queries.add_project, name)

    async def remove_project(self, name: str) -> None:
        if name == "default":
            raise Fault("wrong-state", "The project 'default' cannot be removed.", "Remove its members instead.")
        await self._write(removal.remove_project, name)
        for listener in self.on_project_removed:
            listener(name)

    async def set_priority(self, project: str, priority: int) -> None:
        await self._write(queries.set_priority, project, priority)

    def members(self, project: str) -> list[Member]:
        accounts = self._state.accounts.values()
        return [Member(each.name, each.roles[project]) for each in accounts if project in each.roles]

    async def set_role(self, name: str, project: str, role: Role | None) -> None:
        _check_requester(name)
        if name == ADMINISTRATOR:
            raise Fault("wrong-state", f"'{name}' always administers every project.", "Choose another requester.")
        if not (role or project in self.account(name).roles):
            members = (member.requester for member in self.members(project))
            raise Fault("not-found", f"'{name}' is not a member of '{project}'.", suggest(name, members))
        await self._write(queries.set_role, name, str(project), role)

    def tokens(self, administrator: Requester) -> list[Token]:
        return [_view(each) for each in self._tokens_managed_by(administrator)]

    async def issue(self, order: TokenOrder, administrator: Requester) -> IssuedToken:
        name = order.requester
        _check_requester(name)
        account = self.account(name)
        current_role = account.role_in(order.project)
        if name != administrator.name and not all(administrator.may("administrator", each) for each in account.roles):
            remedy = "Choose another name, or ask an administrator of every project."
            raise Fault("forbidden", f"'{name}' also belongs to a project that you do not administer.", remedy)
        if current_role and order.role not in (None, current_role):
            remedy = "The role belongs to the requester, not to the token. Change it, or choose another requester."
            raise Fault("wrong-state", f"'{name}' already has the role '{current_role}' there.", remedy)
        if not (order.role or account.within(order.project).roles):
            raise Fault("bad-parameter", f"'{name}' has no role, so its token would give no access.", "Name a role.")
        secret, now = f"oak_{secrets.token_urlsafe()}", time.time()
        expires = now + order.days * 86400 if order.days else None
        token = StoredToken(
            sha256=_hash(secret),
            requester=name,
            created=now,
            id=secrets.token_hex(6),
            project=order.project,
            label=order.label,
            expires=expires,
        )
        await self._write(queries.add_token, token, None if current_role else order.role)
        return IssuedToken(**asdict(_view(token)), token=secret)

    async def revoke(self, key: str, administrator: Requester) -> Token:
        token = next((each for each in self._tokens_managed_by(administrator) if each.id == key), None)
        if not token:
            raise Fault("not-found", f"There is no token '{key}'.", "Give an id from `oakgall token list`.")
        self.require(administrator, "administrator", scope(token.project))
        await self._write(queries.revoke, [token.sha256])
        return _view(token)

    def _tokens_managed_by(self, administrator: Requester) -> list[StoredToken]:
        tokens = self._state.tokens.values()
        return [each for each in tokens if each.valid and administrator.may("administrator", each.project)]

    def _requester_of(self, sha256: str) -> Requester:
        if (token := self._state.tokens.get(sha256)) and token.valid:
            return self.account(token.requester).within(token.project)
        message = "The token is missing, unknown, expired or revoked."
        raise Fault("unauthorized", message, "Send 'Authorization: Bearer TOKEN'.")

    async def _write(self, query: Callable[Concatenate[Connection, P], None], *args: P.args, **kw: P.kwargs) -> None:
        def write_and_load(connection: Connection) -> AccessState:
            query(connection, *args, **kw)
            return queries.load(connection)

        loaded = await self._database.write(write_and_load)
        before, self._state = self._state, loaded
        if loaded.projects != before.projects:
            for listener in self.on_priorities_changed:
                listener(loaded.projects)


def _check_requester(name: str) -> None:
    if not _REQUESTER.fullmatch(name):
        remedy = "Use up to 100 letters, digits and the characters . @ + - _"
        raise Fault("bad-parameter", f"'{name}' cannot be a requester's name.", remedy)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _view(token: StoredToken) -> Token:
    created = datetime.fromtimestamp(token.created, UTC)
    expires = datetime.fromtimestamp(token.expires, UTC) if token.expires else None
    return Token(token.id, token.requester, token.project, token.label, created, expires)
