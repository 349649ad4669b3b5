import pytest
from hypothesis import given
from hypothesis import strategies as st

from oakgall.model.failure import Fault
from oakgall.model.naming import check_pattern, result_names

PIECES = ["a", "A", "-2", ".", "..", "/", "\\", " ", "\0", "\ud800", "墨" * 90, ".pdf", "." + "𠀀" * 10, "{", "}"]
names = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
patterns = st.lists(st.sampled_from([*PIECES, "{name}", "{ext}", "{n}", "{id}", "{cmd_id}"]), max_size=6).map("".join)


@given(st.lists(names, max_size=6), patterns, names)
def test_any_names_and_pattern_give_distinct_paths_that_a_disk_can_hold(originals, pattern, cmd_id):
    try:
        check_pattern(pattern)
    except Fault:
        pattern = ""
    paths = result_names(originals * 2, pattern, "job", cmd_id)
    assert len({path.casefold() for path in paths}) == 2 * len(originals)
    for path in paths:
        steps = path.split("/")
        assert len(steps) == max(1, len(list(filter(None, pattern.split("/")))))
        assert all(0 < len(step.encode()) <= 255 - len("-123456789abc") for step in steps)
        assert all(step == step.strip(". ") and not {"\\", "\0"} & set(step) for step in steps)


@pytest.mark.parametrize("pattern", ["{Name}.pdf", "{n:05}", "{name.pdf", "{{name}}"])
def test_a_mistyped_pattern_is_refused(pattern):
    with pytest.raises(Fault, match="'filename' has"):
        check_pattern(pattern)
