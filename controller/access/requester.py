"""An account and its roles."""

from dataclasses import dataclass
from enum import StrEnum

from ...model.access import Role


class _Scope(StrEnum):
    CLUSTER = "*"


EVERY_PROJECT = _Scope.CLUSTER
"""Equal to `*`, but told by its identity from a `*` that a caller typed in the place of a project's name."""
ADMINISTRATOR = "admin"


def scope(typed: str) -> str:
    """For the few places where a caller may say `*` and mean every project."""
    return EVERY_PROJECT if typed == EVERY_PROJECT else typed


@dataclass(frozen=True)
class Requester:
    """An account, whatever its tokens."""

    name: str
    roles: dict[str, Role]

    def may(self, role: Role, project: str) -> bool:
        held = {self.roles.get(project), self.roles.get(EVERY_PROJECT)} - {None}
        return bool(held) if role == "viewer" else bool(held & {role, "administrator"})

    def role_in(self, project: str) -> Role | None:
        if self.may("administrator", project):
            return "administrator"
        return self.roles.get(project) or self.roles.get(EVERY_PROJECT)

    def within(self, project: str) -> "Requester":
        """As it acts through a token for that project."""
        if project == EVERY_PROJECT:
            return self
        return Requester(self.name, {project: role} if (role := self.role_in(project)) else {})
