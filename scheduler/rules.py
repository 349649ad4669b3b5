"""Evaluates a stage's `when`, which is an expression on a document's facts and the flow's parameters."""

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


@cache
def names_in(expression: str) -> frozenset[str]:
    """Returns the facts and parameters that an expression reads. Raises `SyntaxError`."""
    names = {node.id for node in ast.walk(_parse(expression)) if isinstance(node, ast.Name)}
    return frozenset(names - _FUNCTIONS.keys() - _CONSTANTS.keys())


class RuleEvaluator:
    """Evaluates a rule with one job's parameters, once for each combination of the facts that the rule reads."""

    def __init__(self, rule: Rule, params: Mapping[str, Value]) -> None:
        self._rule = rule
        self._params = params
        self._answers: dict[tuple[Value | None, ...], bool] = {}

    def holds(self, facts: Mapping[str, Value]) -> bool:
        read = tuple(map(facts.get, names_in(self._rule.expression)))
        if read not in self._answers:
            self._answers[read] = self._evaluate(facts)
        return self._answers[read]

    def _evaluate(self, facts: Mapping[str, Value]) -> bool:
        expression = self._rule.expression
        params = {name.replace("-", "_"): value for name, value in self._params.items()}
        _evaluator.names = {**_CONSTANTS, **self._rule.defaults, **facts, **params}
        try:
            return bool(_evaluator.eval(expression, _parse(expression)))
        except Exception as error:
            message = f"The rule '{expression}' cannot be evaluated: {error}."
            raise Fault("bad-rule", message, "Correct the rule in the topology.", "system") from None
