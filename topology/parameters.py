"""The parameters that an operation or a flow takes, and the check of a value that someone typed."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from ..model.document import Value
from ..model.failure import Fault, suggest
from ..model.function import Params


@dataclass(frozen=True)
class Parameter:
    type: Any
    default: Value
    help: str = ""
    secret: bool = False
    choices: tuple[Value, ...] = ()

    def read(self, name: str, text: str) -> Value:
        """The value that a text stands for. Stray spaces do not count, nor does the letter case of a choice."""
        if self.secret:
            return text
        text = text.strip()
        if self.choices:
            spelled = {str(choice).lower(): choice for choice in self.choices}
            if text.lower() not in spelled:
                raise Fault("bad-parameter", f"'{name}' cannot be '{text}'.", suggest(text, spelled))
            return spelled[text.lower()]
        if self.type is bool:
            text = {"yes": "true", "on": "true", "no": "false", "off": "false"}.get(text.lower(), text)
        try:
            value: Value = msgspec.convert(text, self.type, strict=False)
        except msgspec.ValidationError as error:
            raise Fault("bad-parameter", f"'{name}' cannot be '{text}': {error}.", self.help) from None
        if not (isinstance(value, str) or abs(value) < 2**63):
            raise Fault("bad-parameter", f"'{name}' cannot be '{text}'.", "Give a number of an ordinary size.")
        return value


@cache
def parameters_of(params: type[Params]) -> dict[str, Parameter]:
    return {field.encode_name: _parameter(field.type, field.default) for field in msgspec.structs.fields(params)}


def _parameter(kind: Any, default: Value) -> Parameter:
    bare, *metas = get_args(kind) if get_origin(kind) is Annotated else (kind,)
    return Parameter(
        bool if bare is bool else kind,
        default,
        help=next((meta.description for meta in metas if meta.description), ""),
        secret=any(meta.extra and meta.extra.get("secret") for meta in metas),
        choices=get_args(bare) if get_origin(bare) is Literal else (),
    )
