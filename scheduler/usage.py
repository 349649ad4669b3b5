"""Tracks each project's use of a set of interchangeable slots, to decide which project gets the next free one."""

SPARE_SLOT_DELAY = 0.5
"""If no slot is handed out for this many seconds, a project that holds none may take a spare slot."""
_MAX_LEAD = 5
"""At most this many seconds of slot time count against a project, so that it never has to wait long for others."""


class SlotUsage:
    """The project that holds the fewest slots goes first, and among equals the one that has had the least slot time.

    As in start-time fair queueing, an idle project cannot save up time. Its time counts as at least the floor, which
    rises with the time of the projects that hold slots.
    """

    def __init__(self) -> None:
        self.slots: dict[str, int] = {}
        """How many slots each project holds."""
        self.spare_from = 0.0
        """The time from which the spare slots may be used, unless an ordinary slot is handed out before then."""
        self._seconds: dict[str, float] = {}
        self._floor = 0.0

    def sort_key(self, project: str) -> tuple[int, float]:
        return self.slots.get(project, 0), max(self._seconds.get(project, 0), self._floor)

    def take(self, project: str) -> None:
        self.slots[project] = self.slots.get(project, 0) + 1
        least = min(self._seconds.get(each, 0) for each in self.slots)
        self._floor = max(self._floor, least, self._seconds.get(project, 0) - _MAX_LEAD)

    def release(self, project: str, ran: float) -> None:
        slots, seconds = self.sort_key(project)
        self._seconds[project] = seconds + min(ran, _MAX_LEAD)
        if slots > 1:
            self.slots[project] = slots - 1
        else:
            del self.slots[project]

    def forget_if_idle(self) -> None:
        """Resets the times if all slots are free, because no other project wanted the time that was used."""
        if not self.slots:
            self._seconds.clear()
