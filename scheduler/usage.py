"""How much each project uses of some slots that are all alike. It decides which project gets the next free one."""

SPARE_SLOT_DELAY = 0.5
"""Seconds for which none of the slots must have come free, before a project that holds none may take a spare one."""
_LONGEST_LEAD = 5
"""The most seconds of slot time that count against a project, so that it never waits long to make up for them."""


class SlotUsage:
    """The project that holds the fewest slots goes first, and among equals the one that has had the least slot time.

    As in start-time fair queueing, a project cannot save time up while it is away: it counts as having had at least
    the floor, which follows the projects that hold slots.
    """

    def __init__(self) -> None:
        self.held: dict[str, int] = {}
        self.stalled_at = 0.0
        """When the spare slots may be used, unless an ordinary slot is given out before then."""
        self._seconds: dict[str, float] = {}
        self._floor = 0.0

    def of(self, project: str) -> tuple[int, float]:
        return self.held.get(project, 0), max(self._seconds.get(project, 0), self._floor)

    def take(self, project: str) -> None:
        self.held[project] = self.held.get(project, 0) + 1
        least = min(self._seconds.get(each, 0) for each in self.held)
        self._floor = max(self._floor, least, self._seconds.get(project, 0) - _LONGEST_LEAD)

    def release(self, project: str, ran: float) -> None:
        held, seconds = self.of(project)
        self._seconds[project] = seconds + min(ran, _LONGEST_LEAD)
        if held > 1:
            self.held[project] = held - 1
        else:
            del self.held[project]

    def forget_if_idle(self) -> None:
        """Time that was used while nobody else wanted it is not held against a project later."""
        if not self.held:
            self._seconds.clear()
