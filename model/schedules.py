"""Execution windows, which say when a project's jobs may run, and timetables, which send commands at set times."""

from datetime import datetime
from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)
CatchUp = Literal["all", "once"]
_Time = Annotated[
    str, Meta(pattern="^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$", title="time", description="Use 00:00 to 24:00.")
]


class Window(Struct, frozen=True, forbid_unknown_fields=True):
    """A window opens on each of its days. If `end` is not after `start`, it closes on the next day."""

    days: Annotated[tuple[Day, ...], Meta(min_length=1)]
    start: _Time
    end: _Time

    def __post_init__(self) -> None:
        if self.start == "24:00":
            raise ValueError("A window cannot start at 24:00. Use 00:00 on the next day.")


class Windows(Struct, frozen=True, forbid_unknown_fields=True):
    """If there are no windows, jobs run at any time. If no flows are named, the windows apply to all flows."""

    timezone: str = "UTC"
    windows: Annotated[tuple[Annotated[Window, Meta(title="Window")], ...], Meta(max_length=100)] = ()
    flows: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        time_zone(self.timezone)


class Timetable(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    cron: str
    command: str
    """A `<Command>`, as XML."""
    timezone: str = "UTC"
    catch_up: CatchUp = "all"
    """Whether each missed due time gets a job (`all`), or they get one job together (`once`)."""

    def __post_init__(self) -> None:
        time_zone(self.timezone)


class TimetableView(Struct, kw_only=True):
    name: str
    cron: str
    timezone: str = "UTC"
    catch_up: CatchUp = "all"
    command: str
    requester: str
    due: datetime
    last: str | None
    """The id of its latest job, or the reason why that job was refused."""


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError, RecursionError):  # `ZoneInfo` tries the name as a path.
        raise ValueError(f"'{name}' is not a time zone. Give a name such as Europe/Berlin.") from None
