"""Describes the flows of a topology for callers."""

from ...model.tree import FlowView, ParameterView
from ...topology.parameters import Parameter
from ...topology.tree import Topology


def flow_views(topology: Topology) -> list[FlowView]:
    return [
        FlowView(
            name=name,
            help=signature.help,
            stages=[stage.name for stage in signature.flow.stages] if signature.flow else [],
            parameters=[_parameter_view(key, each) for key, each in signature.parameters.items()],
        )
        for name, signature in topology.commands.items()
    ]


def _parameter_view(name: str, parameter: Parameter) -> ParameterView:
    default = "" if parameter.secret else parameter.default
    return ParameterView(name, default, parameter.choices, parameter.secret, parameter.help)
