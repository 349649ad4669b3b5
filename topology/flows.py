"""Flows from YAML, checked against what the device's children offer."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Literal

from ..model.document import Value
from ..model.failure import Fault, suggest
from ..model.flow import HOOK, Flow, Per, Rule, Stage
from ..model.function import Operation
from ..scheduler import rules
from . import quantities
from .parameters import Parameter, parameters_of
from .reader import Located
from .schema import FlowSection, ParamSection, StageSection
from .typed import build


@dataclass(frozen=True)
class Signature:
    """What a flow's author must know of something to `run`, be it a function's operation or a device's flow."""

    parameters: Mapping[str, Parameter]
    gives: Mapping[str, Value]
    leaves: frozenset[str]
    """The functions' operations that it comes down to."""
    alone: Literal["", "input", "document"]
    pure: bool
    needs: Mapping[str, Located] = field(default_factory=dict[str, Located])
    """Facts that it reads but does not give itself, each with the place that reads it."""
    labels: tuple[frozenset[str], ...] = ()
    """The labels of each device that offers it."""
    flow: Flow | None = None
    help: str = ""


def operation_signature(operation: Operation) -> Signature:
    alone = "" if operation.whole else "document"
    return Signature(
        parameters_of(operation.params), operation.gives, frozenset([operation.name]), alone, operation.pure
    )


def flow_signature(
    node: Located, offered: Mapping[str, Signature], facts: Mapping[str, Value], folder: Path
) -> Signature:
    """`facts` are all that any function gives, with their defaults. `folder` holds the administrator's modules."""
    section = FlowSection(stages=node.value) if isinstance(node.value, list) else build(node, FlowSection, "a flow")
    if not section.stages:
        node.refuse("A flow has no stages.", "Add one, such as '- {run: probe}'.")
    return _FlowReader(section, offered, facts, folder).signature()


class _FlowReader:
    def __init__(
        self, section: FlowSection, offered: Mapping[str, Signature], facts: Mapping[str, Value], folder: Path
    ) -> None:
        self._section = section
        self._offered = offered
        self._facts = facts
        self._folder = folder
        self._given: dict[str, Value] = {}
        self._needs: dict[str, Located] = {}
        self._stages: list[tuple[StageSection, Located]] = [
            (build(node, StageSection, "a stage"), node) for node in section.stages
        ]
        self._parameters = {name: self._parameter(name, node) for name, node in section.params.items()}
        self._defaults = {name: parameter.default for name, parameter in self._parameters.items()}

    def signature(self) -> Signature:
        stages = tuple(self._stage(section, node) for section, node in self._stages)
        used = [self._offered[name] for stage in stages for name in (stage.run, stage.fallback) if name]
        merges_inputs = any(not stage.alone and not (stage.per and stage.per.size == 1) for stage in stages)
        return Signature(
            self._parameters,
            self._given,
            frozenset[str]().union(*(each.leaves for each in used)),
            "" if merges_inputs else "input",
            all(each.pure for each in used) and not any(name[0] == HOOK for each in stages for name in each.params),
            self._needs,
            flow=Flow(stages, self._defaults),
            help=self._section.help,
        )

    def _target(self, name: str, node: Located) -> Signature:
        if name not in self._offered:
            node.refuse(f"No child offers '{name}'.", suggest(name, self._offered))
        return self._offered[name]

    def _parameter(self, name: str, node: Located) -> Parameter:
        """A flow's parameter has the type of the first that it is passed to."""
        declared = (
            build(node, ParamSection, f"'{name}'") if isinstance(node.value, dict) else ParamSection(default=node)
        )
        uses = [
            taken
            for stage, place in self._stages
            for key, value in stage.with_.items()
            if value.text == f"${name}" and (taken := self._target(stage.operation, place).parameters.get(key))
        ]
        own: Value = build(declared.default, Value, f"'{name}'") if declared.default else ""
        parameter = uses[0] if uses else Parameter(type(own), own)
        parameter = replace(
            parameter,
            help=declared.help or parameter.help,
            choices=declared.choices or parameter.choices,
            secret=any(use.secret for use in uses),
        )
        if declared.default and declared.default.text:
            return replace(parameter, default=_read(parameter, name, declared.default))
        return parameter

    def _stage(self, section: StageSection, node: Located) -> Stage:
        targets = [self._target(section.operation, node.at("run"))]
        if section.fallback:
            targets.append(self._target(section.fallback, node.at("fallback")))
        labels = frozenset(section.labels)
        if labels and not any(labels <= each for each in targets[0].labels):
            problem = f"No device that offers '{section.operation}' has the labels {', '.join(section.labels)}."
            node.at("labels").refuse(problem, "Give a device these labels.")
        per = quantities.per(section.per, node.at("per")) if section.per else None
        stage = Stage(
            section.name or section.run or section.call.rpartition(":")[2],
            section.operation,
            self._arguments(section, node, targets),
            self._rule(section.when, node.at("when")) if section.when else None,
            per,
            quantities.timeouts(section.timeout) if section.timeout else (),
            labels,
            section.attempts,
            section.fallback,
            section.on_failure == "keep",
            targets[0].alone,
        )
        self._track_facts(stage, per, targets, node)
        self._given |= section.gives
        return stage

    def _track_facts(self, stage: Stage, per: Per | None, targets: list[Signature], node: Located) -> None:
        needs = {"page_count": node.at("per")} if per and per.unit == "page" else {}
        for target in targets:
            needs |= dict.fromkeys(target.needs, node.at("run"))
        self._needs |= {fact: place for fact, place in needs.items() if fact not in self._given}
        for target in targets:
            self._given |= target.gives
        if stage.keep_failed:
            self._given |= {"error": "", "error_message": ""}

    def _arguments(self, section: StageSection, node: Located, targets: list[Signature]) -> dict[str, Value]:
        if section.call:
            arguments = {HOOK + name: self._argument(name, value, []) for name, value in section.with_.items()}
        else:
            arguments = {name: self._argument(name, value, targets) for name, value in section.with_.items()}
        for key, hook in ("before", "before"), ("after", "after"), ("call", "after"):
            if code := getattr(section, key):
                if any(target.flow for target in targets):
                    problem = f"'{section.run}' is a flow, and a hook runs in the engine of an operation."
                    node.at(key).refuse(problem, "Hook a stage of that flow, or add a stage with 'call'.")
                arguments[HOOK + hook] = _code(code, node.at(key), self._folder)
        return arguments

    def _argument(self, name: str, node: Located, targets: list[Signature]) -> Value:
        for target in targets:
            if name not in target.parameters:
                node.refuse(f"The stage's operation takes no '{name}'.", suggest(name, target.parameters))
        if not node.text.startswith("$"):
            return _read(targets[0].parameters[name], name, node) if targets else build(node, Value, f"'{name}'")
        if node.text[1:] not in self._parameters:
            node.refuse(f"The flow has no parameter '{node.text[1:]}'.", "Declare it under the flow's 'params'.")
        return node.text

    def _rule(self, expression: str, node: Located) -> Rule:
        try:
            names = rules.names_in(expression) - {name.replace("-", "_") for name in self._parameters}
        except SyntaxError as error:
            node.refuse(f"The rule is not an expression: {error.msg}.", 'Write it like "page_count > 1".')
        known = {**self._facts, **self._given}
        for name in sorted(names - self._given.keys()):
            if name not in known:
                node.refuse(f"'{name}' is neither a fact nor a parameter.", suggest(name, [*known, *self._parameters]))
            self._needs[name] = node
        rule = Rule(expression, {name: known[name] for name in sorted(names)})
        try:
            rules.holds(rule, self._defaults, {})
        except Fault as fault:
            node.refuse(fault.failure.message, "Use comparisons, 'in', 'and', 'or' and 'not'.")
        return rule


def _read(parameter: Parameter, name: str, node: Located) -> Value:
    if isinstance(node.value, dict | list):
        node.refuse(f"'{name}' must be a single value.", "Write it as one word, number or quoted text.")
    try:
        return parameter.read(name, node.text)
    except Fault as fault:
        node.refuse(fault.failure.message, fault.failure.remedy)


def _code(name: str, node: Located, folder: Path) -> str:
    """The module is looked for but not imported: it runs only in engines."""
    if not re.fullmatch(r"[\w.]+:\w+", name):
        node.refuse(f"'{name}' does not name a function.", "Write it like 'steps:stamp', for stamp() in steps.py.")
    name = name.replace(".py:", ":")
    module = re.split(r"[.:]", name)[0]
    if not PathFinder.find_spec(module, [*sys.path, str(folder)]):
        node.refuse(f"There is no module '{module}'.", f"Put {module}.py beside the topology, or install it.")
    return name
