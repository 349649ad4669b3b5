"""The command's exit codes."""

from collections.abc import Sequence
from enum import IntEnum

from ..model.job import Job


class ExitCode(IntEnum):
    DONE = 0
    JOB_FAILED = 1
    REFUSED = 2
    SYSTEM_FAILED = 3
    JOB_WAITS = 4


EXPLAINED = (
    "Exit codes: 1 a job failed, 2 the request was refused, 3 the system failed, 4 a job is paused or awaits review."
)


def exit_code(jobs: Sequence[Job]) -> ExitCode:
    """Returns the code for the worst outcome among the jobs."""
    if any(job.error and job.error.blame == "system" for job in jobs):
        return ExitCode.SYSTEM_FAILED
    if any(job.state in ("failed", "cancelled") for job in jobs):
        return ExitCode.JOB_FAILED
    if any(job.state in ("paused", "review") for job in jobs):
        return ExitCode.JOB_WAITS
    return ExitCode.DONE
