"""Adjusts the parameters of a command for which no caller waits: one from a jobs folder or a timetable."""

from collections.abc import Iterable

from ...model.failure import Fault
from ...model.values import normal_name

_IGNORED = ("mode", "wait", "if-busy")


def unattended_params(params: Iterable[tuple[str, str]], project: str) -> list[tuple[str, str]]:
    """Returns the parameters for an async job in `project`, the only project that the folder or timetable serves."""
    kept: list[tuple[str, str]] = []
    for spelling, text in params:
        name = normal_name(spelling)
        if name == "project" and text.strip() not in ("", project):
            message = f"The command names the project '{text.strip()}', but can run only in '{project}' here."
            raise Fault("bad-parameter", message, "Leave 'project' out.")
        if name not in _IGNORED:
            kept.append((spelling, text))
    return [*kept, ("mode", "async"), ("project", project)]
