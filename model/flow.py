"""A flow as the scheduler runs it and as it is stored with a job: checked, and with every default filled in."""

from collections import Counter
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from .document import Document, Value

HOOK_PREFIX = "@"
"""Marks a task's parameters that are not for its operation. `@before` and `@after` name an administrator's hooks, and
the other such parameters are passed to those hooks. A command cannot give such a name."""


Effects = Literal["none", "some", "delivery"]
"""What an operation changes outside Oakgall. An operation with side effects starts only when its input is committed.

A `delivery` sends its documents out under names that it derives from their `number`, and returns them with the same
files. It must skip a document that has no file. Such a document was delivered earlier and only reserves its name.
"""

Merge = Literal["any", "all", "min", "max", "sum", "first"]
"""How the values that a fact has on a document's page ranges are combined when the ranges are joined again."""


class Rule(Struct, frozen=True):
    expression: str
    defaults: dict[str, Value] = {}
    """The value that the expression sees for each fact that a document lacks."""


class Per(Struct, frozen=True):
    """The size of a stage's tasks."""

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
    """The operation's parameters. The value `$name` stands for a parameter of the flow."""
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
    """The unit into which a failed task is split for its retries. It is empty if the task cannot be split."""
    effects: Effects = "none"
    gives: dict[str, Value] = {}
    """The defaults of the facts that the stage reports. This and `merges` are set only if the stage splits pages."""
    merges: dict[str, Merge] = {}
    keeps: frozenset[str] = frozenset()
    """The facts that pass from a document to the files that the stage makes from it."""
    language_parameter: str = ""
    """The name of the parameter that lists the languages which a device must have, if there is one."""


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
    """Returns the seconds that a task may run. Each document adds the first timeout that matches its media type."""

    def allowed(media_type: str, pages: int) -> float:
        timeout = next((each for each in timeouts if fnmatchcase(media_type, each.media_type)), DEFAULT_TIMEOUT)
        return timeout.seconds + timeout.per_page * max(1, pages)

    kinds = Counter((each.media_type, len(each.page_numbers)) for each in documents)
    return sum(count * allowed(*kind) for kind, count in kinds.items()) or allowed("", 1)
