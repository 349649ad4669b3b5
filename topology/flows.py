"""Builds a flow from its YAML, and checks it against the operations that the device's children offer."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Literal

import msgspec

from ..model.document import Value
from ..model.failure import Fault, suggest
from ..model.flow import HOOK_PREFIX, Effects, Flow, Merge, Rule, Stage
from ..model.function import ObjectUse, Operation
from ..scheduler import rules
from .parameters import Parameter, parameters_of
from .reader import YamlNode
from .schema import FlowSection, ParamSection, StageSection
from .sections import build


@dataclass(frozen=True, kw_only=True)
class Signature:
    """Describes something that a stage can `run`: a function's operation or a device's flow."""

    parameters: Mapping[str, Parameter]
    gives: Mapping[str, Value]
    leaves: frozenset[str]
    """The operations of function devices that it runs in the end."""
    alone: Literal["", "input", "document"]
    """The unit into which a failed task is split for its retries. It is empty if the task cannot be split."""
    pure: bool
    effects: Effects
    merges: Mapping[str, Merge] = field(default_factory=dict[str, Merge])
    keeps: frozenset[str] = frozenset()
    """The facts of other operations that still hold for its results."""
    custom_facts: frozenset[str] = frozenset()
    """The facts in `gives` that custom steps report. Every later stage keeps them."""
    templates: frozenset[str] = frozenset()
    """The managed templates that it uses. Each is a name or `$parameter`, and an empty name means all templates."""
    needs: Mapping[str, YamlNode] = field(default_factory=dict[str, YamlNode])
    """The facts that it reads but does not give itself, each with the node that reads it."""
    labels: tuple[frozenset[str], ...] = ()
    """The labels of each device that offers it. This is empty for an operation that the controller performs."""
    object_uses: frozenset[ObjectUse] = frozenset()
    needs_input: bool = True
    refresh: bool = False
    language_parameter: str = ""
    """The name of the parameter that lists the languages which a device must have, if there is one."""
    flow: Flow | None = None
    help: str = ""


def operation_signature(operation: Operation) -> Signature:
    parameters = parameters_of(operation.params)
    return Signature(
        parameters=parameters,
        gives=operation.gives,
        merges=operation.merges,
        keeps=frozenset(operation.keeps),
        templates=frozenset(f"${name}" for name, parameter in parameters.items() if parameter.names_template),
        leaves=frozenset([operation.name]),
        object_uses=frozenset([operation.object_use] if operation.object_use else []),
        needs_input=operation.needs_input,
        language_parameter=operation.language_parameter,
        alone="" if operation.whole else "document",
        pure=operation.pure and operation.effects in (None, "none"),
        effects=operation.effects or ("none" if operation.pure else "some"),
    )


def effects_of(params: Mapping[str, Value], targets: list[Signature]) -> Effects:
    """Returns the side effects of a stage, given its operation and fallback. A hook may have any side effect."""
    kinds: set[Effects] = {each.effects for each in targets}
    if len(kinds) > 1 or any(name.startswith(HOOK_PREFIX) for name in params):
        return "some"
    return kinds.pop() if kinds else "none"


class FlowReader:
    """Reads one flow. `facts` has the defaults of all functions' facts, and `folder` is the topology's folder."""

    def __init__(
        self, node: YamlNode, offered: Mapping[str, Signature], facts: Mapping[str, Value], folder: Path
    ) -> None:
        section = FlowSection(stages=node.value) if isinstance(node.value, list) else build(node, FlowSection, "a flow")
        if not section.stages:
            node.refuse("A flow has no stages.", "Add one, such as '- {run: probe}'.")
        self._help, self._refresh = section.help, section.refresh
        self._offered = offered
        self._facts = facts
        self._folder = folder
        self._given: dict[str, Value] = {}
        """The facts that the stages read so far give."""
        self._merges: dict[str, Merge] = {}
        self._custom_facts: frozenset[str] = frozenset()
        self._needs: dict[str, YamlNode] = {}
        self._stages: list[tuple[StageSection, YamlNode]] = [
            (build(stage, StageSection, "a stage"), stage) for stage in section.stages
        ]
        self._parameters = {name: self._read_parameter(name, where) for name, where in section.params.items()}
        self._defaults = {name: parameter.default for name, parameter in self._parameters.items()}

    def signature(self) -> Signature:
        stages = tuple(self._read_stage(section, node) for section, node in self._stages)
        used = [self._offered[name] for stage in stages for name in (stage.run, stage.fallback) if name]
        merges_inputs = any(not stage.alone and not (stage.per and stage.per.size == 1) for stage in stages)
        has_effects = any(stage.effects != "none" for stage in stages)
        return Signature(
            parameters=self._parameters,
            gives=self._given,
            merges=self._merges,
            custom_facts=self._custom_facts,
            templates=frozenset(name for stage in stages for name in self._templates_of(stage)),
            leaves=frozenset(leaf for each in used for leaf in each.leaves),
            object_uses=frozenset(use for each in used for use in each.object_uses),
            needs_input=all(each.needs_input for each in used),
            language_parameter=_language_parameter(stages),
            alone="" if merges_inputs else "input",
            pure=all(each.pure for each in used) and not has_effects,
            effects="some" if has_effects else "none",
            needs=self._needs,
            flow=Flow(stages, self._defaults),
            help=self._help,
            refresh=self._refresh,
        )

    def _templates_of(self, stage: Stage) -> Iterator[str]:
        for target in (self._offered[name] for name in (stage.run, stage.fallback) if name):
            for name in target.templates:
                parameter = target.parameters[name[1:]] if name.startswith("$") else None
                yield str(stage.params.get(name[1:], parameter.default)) if parameter else name

    def _find_operation(self, name: str, node: YamlNode) -> Signature:
        if name not in self._offered:
            node.refuse(f"No child offers '{name}'.", suggest(name, self._offered))
        return self._offered[name]

    def _read_parameter(self, name: str, node: YamlNode) -> Parameter:
        """Reads a flow's parameter. It has the type of the first parameter it is passed to, or else that of its
        default."""
        section = build(node, ParamSection, f"'{name}'") if isinstance(node.value, dict) else ParamSection(default=node)
        passed_to = [
            parameter
            for stage, where in self._stages
            for key, value in stage.with_.items()
            if value.text == f"${name}"
            and (parameter := self._find_operation(stage.operation, where).parameters.get(key))
        ]
        default: Value = build(section.default, Value, f"'{name}'") if section.default else ""
        parameter = passed_to[0] if passed_to else Parameter(type(default), default)
        parameter = replace(
            parameter,
            help=section.help or parameter.help,
            choices=section.choices or parameter.choices,
            secret=any(each.secret for each in passed_to),
        )
        if section.default and section.default.text:
            return replace(parameter, default=_read_value(parameter, name, section.default))
        return parameter

    def _read_stage(self, section: StageSection, node: YamlNode) -> Stage:
        targets = [self._find_operation(section.operation, node.at("run"))]
        if section.fallback:
            targets.append(self._find_operation(section.fallback, node.at("fallback")))
        labels = frozenset(section.labels)
        for operation, target in zip((section.operation, section.fallback), targets, strict=False):
            if not target.labels:
                _check_controller_stage(operation, target, section, node)
            elif not any(labels <= each for each in target.labels):
                problem = f"No device that offers '{operation}' has the labels {', '.join(section.labels)}."
                node.at("labels").refuse(problem, "Give a device these labels.")
        params = self._read_arguments(section, targets) | self._read_hooks(section, targets, node)
        stage = Stage(
            name=section.name or section.run or section.call.rpartition(":")[2],
            run=section.operation,
            params=params,
            when=self._read_rule(section.when, node.at("when")) if section.when else None,
            per=section.per,
            timeouts=section.timeout,
            labels=labels,
            attempts=section.attempts,
            fallback=section.fallback,
            fallback_on=section.fallback_on,
            keep_failed=section.on_failure == "keep",
            alone=targets[0].alone,
            effects=effects_of(params, targets),
            keeps=self._custom_facts | targets[0].keeps.intersection(self._given),
            language_parameter=targets[0].language_parameter if targets[0].language_parameter in params else "",
        )
        for name in section.merge.keys() - section.gives.keys():
            node.at("merge", name).refuse(f"The stage does not give '{name}'.", "Declare it under the stage's 'gives'.")
        if section.per and section.per.unit == "page":
            gives, merges = {**targets[0].gives, **section.gives}, {**targets[0].merges, **section.merge}
            stage = msgspec.structs.replace(stage, gives=gives, merges=merges)
        self._track_facts(section, targets, node)
        return stage

    def _track_facts(self, section: StageSection, targets: list[Signature], node: YamlNode) -> None:
        """Records the facts that a stage needs and gives."""
        needs = {"page_count": node.at("per")} if section.per and section.per.unit == "page" else {}
        for target in targets:
            needs |= dict.fromkeys(target.needs, node.at("run"))
        self._needs |= {fact: where for fact, where in needs.items() if fact not in self._given}
        for target in targets:
            self._given |= target.gives
            self._merges |= target.merges
            self._custom_facts |= target.custom_facts
        if section.on_failure == "keep":
            self._given |= {"error": "", "error_message": ""}
        self._given |= section.gives
        self._merges |= section.merge
        self._custom_facts |= frozenset(section.gives.keys() - self._facts.keys())

    def _read_arguments(self, section: StageSection, targets: list[Signature]) -> dict[str, Value]:
        if section.call:
            return {HOOK_PREFIX + name: self._read_argument(name, node, None) for name, node in section.with_.items()}
        for name, node in section.with_.items():
            for target in targets:
                if name not in target.parameters:
                    node.refuse(f"The stage's operation has no parameter '{name}'.", suggest(name, target.parameters))
        return {
            name: self._read_argument(name, node, targets[0].parameters[name]) for name, node in section.with_.items()
        }

    def _read_argument(self, name: str, node: YamlNode, parameter: Parameter | None) -> Value:
        if not node.text.startswith("$"):
            return _read_value(parameter, name, node) if parameter else build(node, Value, f"'{name}'")
        if node.text[1:] not in self._parameters:
            node.refuse(f"The flow has no parameter '{node.text[1:]}'.", "Declare it under the flow's 'params'.")
        return node.text

    def _read_hooks(self, section: StageSection, targets: list[Signature], node: YamlNode) -> dict[str, Value]:
        """Returns the parameters that name the stage's hooks. A `call` is an `after` hook on an operation that does
        nothing."""
        hooks: dict[str, Value] = {}
        for key, hook in ("before", "before"), ("after", "after"), ("call", "after"):
            if function := getattr(section, key):
                if any(target.flow for target in targets):
                    problem = f"'{section.run}' is a flow, and a hook can run only with a function's operation."
                    node.at(key).refuse(problem, "Put the hook on a stage of that flow, or add a stage with 'call'.")
                hooks[HOOK_PREFIX + hook] = _checked_function(function, node.at(key), self._folder)
        return hooks

    def _read_rule(self, expression: str, node: YamlNode) -> Rule:
        try:
            names = rules.names_in(expression) - {name.replace("-", "_") for name in self._parameters}
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:  # `ast.parse` raises all four.
            reason = error.msg if isinstance(error, SyntaxError) else "it cannot be parsed"
            node.refuse(f"The rule is not an expression: {reason}.", 'Write it like "page_count > 1".')
        known = {**self._facts, **self._given}
        for name in sorted(names - self._given.keys()):
            if name not in known:
                node.refuse(f"'{name}' is neither a fact nor a parameter.", suggest(name, [*known, *self._parameters]))
            self._needs[name] = node
        rule = Rule(expression, {name: known[name] for name in sorted(names)})
        try:
            rules.RuleEvaluator(rule, self._defaults).holds({})
        except Fault as fault:
            node.refuse(fault.failure.message, "Use comparisons, 'in', 'and', 'or' and 'not'.")
        return rule


def _language_parameter(stages: tuple[Stage, ...]) -> str:
    """Returns the parameter that a flow passes on, under the same name, as the languages of one of its stages."""
    named = ((stage.language_parameter, stage) for stage in stages if stage.language_parameter)
    return next((name for name, stage in named if stage.params[name] == f"${name}"), "")


def _check_controller_stage(operation: str, target: Signature, section: StageSection, node: YamlNode) -> None:
    """Checks a stage whose operation the controller performs. It has no engine to run a hook in, or to kill."""
    performed = f"The controller performs '{operation}' itself"
    for key in "before", "after", "call":
        if getattr(section, key):
            node.at(key).refuse(f"{performed}, and a hook runs only in an engine.", "Add a stage with 'call' instead.")
    if operation == section.run:
        for key in "timeout", "labels":
            if getattr(section, key):
                node.at(key).refuse(f"{performed}, so '{key}' has no effect.", "Remove it.")
    elif target.object_uses:
        node.at("fallback").refuse(f"{performed}, and it cannot be a fallback.", "Give it a stage of its own.")


def _read_value(parameter: Parameter, name: str, node: YamlNode) -> Value:
    text = node.scalar(f"'{name}'")
    with node.locate_faults():
        return parameter.read(name, text)


def _checked_function(name: str, node: YamlNode, folder: Path) -> str:
    """Returns the name of a hook whose module exists. The module is not imported, since it must run only in engines."""
    if not re.fullmatch(r"\w[\w.]*:\w+", name):
        node.refuse(f"'{name}' does not name a function.", "Write it like 'steps:stamp', for stamp() in steps.py.")
    name = name.replace(".py:", ":")
    module = re.split(r"[.:]", name)[0]
    if not PathFinder.find_spec(module, [*sys.path, str(folder)]):
        node.refuse(f"There is no module '{module}'.", f"Put {module}.py beside the topology, or install it.")
    return name
