"""Access control: who is calling, what they may do in each project, and what administrators have changed."""

from ...model.access import Role
from .access import Access
from .requester import ADMINISTRATOR, EVERY_PROJECT, Requester, scope

__all__ = ["ADMINISTRATOR", "EVERY_PROJECT", "Access", "Requester", "Role", "scope"]
