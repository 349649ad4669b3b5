"""Flows that include other flows."""

import pytest

from oakgall.devices.functions import installed
from oakgall.model.failure import Fault
from oakgall.topology.tree import load

TOPOLOGY = """\
devices: {probe: {function: probe}}
flows:
  nap: {internal: true, stages: [{name: nap, run: probe, with: {sleep: $sleep}}]}
  whole:
    params: {sleep: 2}
    stages:
      - {name: first, run: probe}
      - %s
"""


def commands(tmp_path, stage):
    (file := tmp_path / "topology.yaml").write_text(TOPOLOGY % stage)
    return load(file, installed()).commands


def test_included_stages_use_the_including_flows_parameters_and_an_internal_flow_is_no_command(tmp_path):
    [(name, whole)] = commands(tmp_path, "{include: nap}").items()
    assert (name, whole.flow.params) == ("whole", {"sleep": 2})
    assert [(stage.name, stage.params) for stage in whole.flow.stages] == [("first", {}), ("nap", {"sleep": "$sleep"})]


@pytest.mark.parametrize(
    ("stage", "problem"),
    [
        ("{include: naps}", "There is no flow 'naps'"),
        ("{include: whole}", "includes itself"),
        ("{include: nap, per: 1 page}", "takes no other keys"),
    ],
)
def test_a_wrong_include_is_reported_with_its_line(tmp_path, stage, problem):
    with pytest.raises(Fault) as raised:
        commands(tmp_path, stage)
    assert ":8: " in raised.value.failure.message and problem in raised.value.failure.message
