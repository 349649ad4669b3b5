"""Who is calling, what they may do in which project, and what administrators have done."""

from ...model.access import Role
from .access import Access
from .requester import ADMINISTRATOR, EVERY_PROJECT, Requester, scope

__all__ = ["ADMINISTRATOR", "EVERY_PROJECT", "Access", "Requester", "Role", "scope"]
