from contextlib import suppress

import pytest

from oakgall.scheduler import pools, run, shares
from oakgall.scheduler.node import Node
from tests.scheduler.simulation import simulate


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_the_promises_hold(first):
    for seed in range(first, first + 100):
        try:
            simulate(seed)
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise


def forgets_what_a_lost_child_held(patch):
    lose = Node.child_lost
    patch.setattr(Node, "child_lost", lambda node, link, now: (node._outstanding[link].clear(), lose(node, link, now)))


def joins_only_the_first_range(patch):
    reunite = shares._reunite
    patch.setattr(shares, "_reunite", lambda ranges: reunite(ranges[:1]))


def fails_a_whole_batch(patch):
    patch.setattr(shares, "singles", lambda documents, stage: [documents])


def leaks_credit(patch):
    patch.setattr(pools.Pool, "release", lambda pool, rank, ran: None)


def ignores_checkpoints(patch):
    begin = run.Run.__init__
    patch.setattr(run.Run, "__init__", lambda self, *args: (begin(self, *args), self._results.clear())[0])


@pytest.mark.parametrize(
    "bug",
    [
        forgets_what_a_lost_child_held,
        joins_only_the_first_range,
        fails_a_whole_batch,
        leaks_credit,
        ignores_checkpoints,
    ],
)
def test_a_planted_bug_is_found(bug, monkeypatch):
    bug(monkeypatch)
    with suppress(AssertionError):
        for seed in range(100):
            simulate(seed)
        pytest.fail("the simulation did not notice")
