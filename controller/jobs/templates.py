"""The templates that projects manage. Each version is a zip file in the store, and only devices open it."""

import time
from collections.abc import Iterable, Set
from datetime import UTC, datetime

import msgspec
from sqlalchemy import Connection, func, select

from ...model.document import Blob
from ...model.failure import Fault, suggest
from ...model.template import TemplateVersion, TemplateView
from ..database import file_uses
from ..database.connection import Database
from ..database.rows import insert_missing, to_json
from ..database.tables import templates


class TemplateDetails(msgspec.Struct, frozen=True):
    """What a device read from the template's manifest."""

    description: str = ""
    accepts: str = ""


_ByProject = dict[str, dict[str, TemplateView]]


class Templates:
    """Lists, adds and removes templates.

    The list is kept in memory, because every typesetting job reads it and only this controller changes it.
    """

    def __init__(self, database: Database, shipped: Iterable[TemplateView]) -> None:
        self._shipped = {template.name: template for template in shipped}
        self._database = database
        self._by_project: _ByProject = {}

    async def start(self) -> None:
        self._by_project = await self._database.read(_load)

    def pin(self, project: str, names: Set[str]) -> dict[str, Blob]:
        """Returns the current zip files of the project's own templates with these names. An empty name means all."""
        for name in filter(None, names):
            self.find(project, name, "unknown-template")
        own = self._by_project.get(project, {})
        return {name: _file(view.versions[-1]) for name, view in own.items() if name in names or "" in names}

    def available(self, project: str) -> dict[str, TemplateView]:
        return self._shipped | self._by_project.get(project, {})

    def find(self, project: str, name: str, code: str = "not-found") -> TemplateView:
        if name not in (known := self.available(project)):
            raise Fault(code, f"The project '{project}' has no template '{name}'.", suggest(name, known))
        return known[name]

    def files(self, project: str, name: str) -> dict[int, Blob]:
        """Returns the zip file of each version of one of the project's own templates."""
        if not (versions := self.find(project, name).versions):
            remedy = f"Copy it with `oakgall template new DIR --from {name}`."
            raise Fault("not-found", f"The project has no '{name}' of its own, only the shipped one.", remedy)
        return {each.version: _file(each) for each in versions}

    async def add(self, project: str, name: str, file: Blob, details: TemplateDetails, requester: str) -> TemplateView:
        """Adds a version. The file must already be synced to disk."""
        self._by_project = await self._database.write(_add, project, name, file, details, requester)
        return self.find(project, name)

    async def remove(self, project: str, name: str) -> None:
        self._by_project = await self._database.write(_remove, project, name)


def _file(version: TemplateVersion) -> Blob:
    return Blob(version.sha256, version.size)


def _owner(project: str, name: str) -> str:
    return f"template/{project}/{name}"


def _load(connection: Connection) -> _ByProject:
    by_project: _ByProject = {}
    kept = select(templates).where(templates.c.removed.is_(None)).order_by(templates.c.name, templates.c.version)
    for row in connection.execute(kept):
        views = by_project.setdefault(row.project, {})
        versions = views[row.name].versions if row.name in views else []
        added = datetime.fromtimestamp(row.added, UTC)
        versions.append(TemplateVersion(row.version, row.sha256, row.size, added, row.added_by))
        details = msgspec.json.decode(row.details, type=TemplateDetails)
        views[row.name] = TemplateView(row.name, details.description, details.accepts, row.version, versions)
    return by_project


def _add(
    connection: Connection, project: str, name: str, file: Blob, details: TemplateDetails, requester: str
) -> _ByProject:
    """Adds a version, unless the file is the current one. A version's number is never reused, even after a removal."""
    named = select(templates).filter_by(project=project, name=name)
    last = connection.execute(named.order_by(templates.c.version.desc()).limit(1)).first()
    if last is None or last.removed or last.sha256 != file.sha256:
        version = last.version + 1 if last else 1
        row = {
            "project": project,
            "name": name,
            "version": version,
            "sha256": file.sha256,
            "size": file.size,
            "details": to_json(details),
            "added": time.time(),
            "added_by": requester,
        }
        insert_missing(connection, templates, [row])
        file_uses.add(connection, [(_owner(project, name), project, [file])])
    return _load(connection)


def _remove(connection: Connection, project: str, name: str) -> _ByProject:
    removed = func.coalesce(templates.c.removed, time.time())
    connection.execute(templates.update().filter_by(project=project, name=name).values(removed=removed))
    file_uses.release(connection, [_owner(project, name)])
    return _load(connection)
