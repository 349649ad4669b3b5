"""The labelling of connected components, compared with a simple implementation."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from oakgall.devices.formats.words import components


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_union_find_returns_the_connected_groups(pairs):
    groups = components.union_find(30, *np.array(pairs, np.intp).reshape(-1, 2).T)
    expected = [{each} for each in range(30)]
    for pair in pairs:
        touched = [group for group in expected if group & set(pair)]
        expected = [group for group in expected if group not in touched] + [set().union(*touched)]
    found = [np.flatnonzero(groups == group).tolist() for group in range(groups.max() + 1)]
    assert sorted(found) == sorted(map(sorted, expected))
