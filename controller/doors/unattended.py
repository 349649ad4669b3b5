"""The parameters of a command for which no caller waits: one from a jobs folder or a timetable."""

from collections.abc import Iterable

from ...model.failure import Fault
from ..jobs.params import parameter_name

_ABOUT_WAITING = ("mode", "wait", "if-busy")


def unattended(params: Iterable[tuple[str, str]], project: str) -> list[tuple[str, str]]:
    """The same, for an async job in the one project that the folder or timetable serves."""
    kept: list[tuple[str, str]] = []
    for typed, text in params:
        name = parameter_name(typed)
        if name == "project" and text.strip() not in ("", project):
            message = f"The command names the project '{text.strip()}', and here can run only in '{project}'."
            raise Fault("bad-parameter", message, "Leave 'project' out.")
        if name not in _ABOUT_WAITING:
            kept.append((typed, text))
    return [*kept, ("mode", "async"), ("project", project)]
