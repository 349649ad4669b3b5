"""The `when` of a stage: an expression on a document's facts and the flow's parameters."""

import ast
from collections.abc import Mapping
from functools import cache
from typing import Any

from simpleeval import EvalWithCompoundTypes

from ..model.document import Value
from ..model.failure import Fault
from ..model.flow import Rule

_FUNCTIONS = {"len": len, "int": int, "float": float, "str": str, "min": min, "max": max}
_CONSTANTS = {"true": True, "false": False}
_evaluator: Any = EvalWithCompoundTypes(functions=dict(_FUNCTIONS))


@cache
def _parse(expression: str) -> ast.expr:
    return ast.parse(expression.strip(), mode="eval").body


def names_in(expression: str) -> set[str]:
    """The facts and parameters that an expression reads. Raises `SyntaxError`."""
    names = {node.id for node in ast.walk(_parse(expression)) if isinstance(node, ast.Name)}
    return names - _FUNCTIONS.keys() - _CONSTANTS.keys()


def holds(rule: Rule, params: Mapping[str, Value], facts: Mapping[str, Value]) -> bool:
    spelled = {name.replace("-", "_"): value for name, value in params.items()}
    _evaluator.names = {**_CONSTANTS, **rule.defaults, **facts, **spelled}
    try:
        return bool(_evaluator.eval(rule.expression, _parse(rule.expression)))
    except Exception as error:
        message = f"The rule '{rule.expression}' cannot be evaluated: {error}."
        raise Fault("bad-rule", message, "Mend the rule in the topology.", "system") from None
