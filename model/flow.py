"""A flow as the scheduler runs it, and as a job pins it: checked, with every default filled in."""

from collections import Counter
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from .document import Document, Value

HOOK_PREFIX = "@"
"""Begins the name of a task's parameter that is not its operation's: `@before` and `@after` name an administrator's
functions, and the others are for those. No command can give such a name."""


Effects = Literal["none", "some", "delivery"]
"""What an operation changes outside Oakgall. One with side effects starts only when its input is committed.

A `delivery` hands its documents out under names that it derives from their `number`, and gives them back with the same
files. It must pass by a document that has no file: that one was delivered earlier, and only reserves its name.
"""

Merge = Literal["any", "all", "min", "max", "sum", "first"]
"""How the values that a fact has on a document's page ranges become one, when the ranges are joined again."""


class Rule(Struct, frozen=True):
    expression: str
    defaults: dict[str, Value] = {}
    """What the expression sees for a fact that a document lacks."""


class Per(Struct, frozen=True):
    size: int
    unit: Literal["page", "document", "input"]


class Timeout(Struct, frozen=True, array_like=True):
    seconds: float
    per_page: float = 0
    media_type: str = "*"


class Stage(Struct, frozen=True, omit_defaults=True):
    name: str
    run: str
    params: dict[str, Value] = {}
    """`$name` stands for a parameter of the flow."""
    when: Rule | None = None
    per: Per | None = None
    timeouts: tuple[Timeout, ...] = ()
    labels: frozenset[str] = frozenset()
    attempts: int = 3
    fallback: str = ""
    fallback_on: tuple[str, ...] = ()
    """The codes of the failures after which the fallback is tried. Empty means all."""
    keep_failed: bool = False
    alone: Literal["", "input", "document"] = "document"
    """The smallest part of a task that gives the same result alone: what a failed task is retried in."""
    effects: Effects = "none"
    gives: dict[str, Value] = {}
    merges: dict[str, Merge] = {}
    """These two are the defaults of the facts that the stage reports, and how they are merged, if it splits pages."""
    keeps: frozenset[str] = frozenset()
    """The facts that pass from a document to the files that the stage makes of it."""
    language_parameter: str = ""
    """The one of `params` that names the languages which a device must have, if any does."""


class Flow(Struct, frozen=True):
    stages: tuple[Stage, ...]
    params: dict[str, Value] = {}


class LanguagePackages(Struct, frozen=True):
    """How a function's languages are installed. A caller who asks for a missing one is given this advice."""

    prefix: str
    """A package's name is this prefix and the language, with `-` in place of `_`."""
    pattern: str = ".+"
    """A regular expression for the languages that may have a package."""
    command: str = "apt install"


DEFAULT_TIMEOUT = Timeout(300, 10)


def time_allowed(timeouts: tuple[Timeout, ...], documents: list[Document]) -> float:
    """Seconds that an engine may spend: each document adds the first timeout that fits its media type."""

    def allowed(media_type: str, pages: int) -> float:
        timeout = next((each for each in timeouts if fnmatchcase(media_type, each.media_type)), DEFAULT_TIMEOUT)
        return timeout.seconds + timeout.per_page * max(1, pages)

    kinds = Counter((each.media_type, len(each.page_numbers)) for each in documents)
    return sum(count * allowed(*kind) for kind, count in kinds.items()) or allowed("", 1)
