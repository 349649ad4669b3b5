"""The parameters that an operation or a flow takes, and the check of a value that someone typed."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import msgspec

from ..model.document import Value
from ..model.failure import Fault, suggest
from ..model.function import Params

_TRUTH = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_LONGEST_VALUE = 100_000
"""In characters. A parameter travels with each of its job's tasks, of which there may be many thousands."""


@dataclass(frozen=True)
class Parameter:
    type: Any
    default: Value
    help: str = ""
    secret: bool = False
    choices: tuple[Value, ...] = ()
    names_template: bool = False

    @classmethod
    def of(cls, kind: Any, default: Value = "") -> Self:
        """From a type annotation."""
        bare, *metas = get_args(kind) if get_origin(kind) is Annotated else (kind,)
        return cls(
            bool if bare is bool else kind,
            default,
            help=next((meta.description for meta in metas if meta.description), ""),
            secret=any(meta.extra and meta.extra.get("secret") for meta in metas),
            names_template=any(meta.extra and meta.extra.get("resource") == "template" for meta in metas),
            choices=get_args(bare) if get_origin(bare) is Literal else (),
        )

    def read(self, name: str, text: str) -> Value:
        """The value that a text stands for. Stray spaces do not count, nor does the letter case of a choice."""
        if len(text) > _LONGEST_VALUE:
            message = f"'{name}' has {len(text):,} characters, and a parameter may have {_LONGEST_VALUE:,}."
            raise Fault("limit-exceeded", message, "Send large data as a file.")
        if self.secret:
            return text
        text = text.strip()
        problem = f"'{name}' cannot be '{text}'"
        if self.choices:
            spelled = {str(choice).lower(): choice for choice in self.choices}
            if text.lower() not in spelled:
                raise Fault("bad-parameter", f"{problem}.", suggest(text, spelled))
            return spelled[text.lower()]
        if self.type is bool:
            text = _TRUTH.get(text.lower(), text)
        try:
            value: Value = msgspec.convert(text, self.type, strict=False)
        except msgspec.ValidationError as error:
            # The help says what a pattern allows, better than the pattern does.
            message = f"{problem}." if self.help and "regex" in str(error) else f"{problem}: {error}."
            raise Fault("bad-parameter", message, self.help) from None
        if not (isinstance(value, str) or abs(value) < 2**63):
            raise Fault("bad-parameter", f"{problem}.", "Give a number of an ordinary size.")
        return value


@cache
def parameters_of(params: type[Params]) -> dict[str, Parameter]:
    return {field.encode_name: Parameter.of(field.type, field.default) for field in msgspec.structs.fields(params)}
