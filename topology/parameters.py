"""The parameters that an operation or a flow takes."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from ..model.document import Value
from ..model.failure import Fault
from ..model.function import Params
from ..model.values import choices_of, fields_by_key, meta_value, read_choice, read_text, split_type

_MAX_LENGTH = 100_000
"""In characters. A parameter is sent with each of its job's tasks, and there may be many thousands of those."""


@dataclass(frozen=True)
class Parameter:
    type: Any
    default: Value
    help: str = ""
    secret: bool = False
    choices: tuple[Value, ...] = ()
    names_template: bool = False

    def read(self, name: str, text: str) -> Value:
        """Returns the value that a text stands for. Spaces around it are ignored, unless it is a secret."""
        if len(text) > _MAX_LENGTH:
            message = f"'{name}' has {len(text):,} characters, and a parameter may have {_MAX_LENGTH:,}."
            raise Fault("limit-exceeded", message, "Send large data as a file.")
        if self.secret:
            return text
        text = text.strip()
        return read_choice(name, text, self.choices) if self.choices else read_text(name, text, self.type)

    def read_unless_blank(self, name: str, text: str) -> Value | None:
        """Like `read`, but returns None for a blank text, which is what a form sends for a field left empty."""
        return self.read(name, text) if (text if self.secret else text.strip()) else None


@cache
def parameters_of(params: type[Params]) -> dict[str, Parameter]:
    return {key: _parameter(field.type, field.default) for key, field in fields_by_key(params).items()}


def _parameter(kind: Any, default: Value) -> Parameter:
    extra = {key: value for meta in split_type(kind)[1] for key, value in (meta.extra or {}).items()}
    return Parameter(
        kind,
        default,
        help=meta_value(kind, "description") or "",
        secret=bool(extra.get("secret")),
        choices=choices_of(kind),
        names_template=extra.get("resource") == "template",
    )
