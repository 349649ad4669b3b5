from oakgall.controller.console.drawings import calendar, timeline
from oakgall.model.messages import Step
from oakgall.model.schedules import Window


def test_a_window_past_sunday_midnight_continues_on_monday():
    week = calendar([Window(("sun",), "18:00", "06:00"), Window(("wed",), "00:00", "24:00")])
    assert {day: [block[:2] for block in blocks] for day, blocks in week.items() if blocks} == {
        "mon": [(0, 25)],
        "wed": [(0, 100)],
        "sun": [(75, 25)],
    }


def test_a_timeline_keeps_its_gaps_and_does_not_grow_with_its_tasks():
    ends = [*range(1, 4001), *range(6001, 10_001)]
    [track] = timeline([Step("read", "read", "succeeded", "ocr", "", 1, end, 0, 1, 1, 1) for end in ends], 0, 10_000)
    assert track.tasks == 8000
    assert track.bars["running"] == [[0, 40], [60, 100]]
