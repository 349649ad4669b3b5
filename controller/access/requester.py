"""An account and its roles."""

from dataclasses import dataclass
from enum import StrEnum

from ...model.access import Role


class _Scope(StrEnum):
    CLUSTER = "*"


EVERY_PROJECT = _Scope.CLUSTER
"""This equals "*", but `is` tells it from a "*" that a caller has given as the name of a project."""
ADMINISTRATOR = "admin"


def scope(name: str) -> str:
    """Reads a project's name in one of the few places where a caller may use `*` to mean every project."""
    return EVERY_PROJECT if name == EVERY_PROJECT else name


@dataclass(frozen=True)
class Requester:
    """A person or a system, with its role in each project. It may have any number of tokens."""

    name: str
    roles: dict[str, Role]

    def may(self, role: Role, project: str) -> bool:
        """Every role includes `viewer`, and `administrator` includes every role."""
        roles = {self.roles.get(project), self.roles.get(EVERY_PROJECT)} - {None}
        return bool(roles) if role == "viewer" else bool(roles & {role, "administrator"})

    def role_in(self, project: str) -> Role | None:
        if self.may("administrator", project):
            return "administrator"
        return self.roles.get(project) or self.roles.get(EVERY_PROJECT)

    def within(self, project: str) -> "Requester":
        """Returns the requester as it acts through a token that is limited to this project."""
        if project == EVERY_PROJECT:
            return self
        return Requester(self.name, {project: role} if (role := self.role_in(project)) else {})
