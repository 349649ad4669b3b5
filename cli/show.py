"""Prints jobs and tables on a terminal. Rich is imported only when needed, since that takes longer than a small job.

Names and messages are users' text, so none of it is interpreted as markup or as an escape sequence.
"""

import re
import sys
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
import typer

from ..model.job import Job

ProgressReporter = Callable[[tuple[str, int, int]], None]
"""Is called with the current activity, the amount done and the total."""

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNBROKEN_WIDTH = 10_000


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a table whose first column is never wrapped. If the output is a pipe, no column is."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(heading, no_wrap=number == 0, overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    width = None if sys.stdout.isatty() else _UNBROKEN_WIDTH
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)


def print_json_or_table(json: bool, value: object, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if json:
        print_json(value)
    else:
        print_table(headings, rows)


def print_stages(job: Job) -> None:
    rows = (
        (each.name, each.state, f"{each.done}/{each.tasks}", ", ".join(each.devices), f"{each.ran:.2f} s")
        for each in job.stages
    )
    print_table(("Stage", "State", "Tasks", "Devices", "Ran"), rows)


def print_findings_and_errors(job: Job, inputs: Sequence[Path] = ()) -> None:
    """Prints a job's findings and errors, or what it waits for. With `inputs`, failures show their paths."""
    for finding in job.findings:
        print_note(f"{finding.document}: {finding.message} [{finding.code}]", "yellow")
    if job.error:
        paths: dict[tuple[str, ...], Path] = {(str(number),): path for number, path in enumerate(inputs, 1)}
        for each in job.error.documents:
            print_note(f"{_location(each.name, paths.get(each.origin[:1]))}: {each.message}", "red")
        if not job.error.documents:
            print_note(job.error.message, "red")
        print_note(job.error.remedy)
    elif job.waiting_for:
        print_note(f"The job {job.id} waits for {job.waiting_for}.")
    elif job.state != "succeeded":
        print_note(f"The job {job.id} is {job.state}.")


def print_note(text: str, colour: str | None = None) -> None:
    if text:
        typer.secho(_printable(text), fg=colour, err=True)


@contextmanager
def progress_bar() -> Generator[ProgressReporter]:
    if not sys.stderr.isatty():
        yield lambda progress: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        bar = display.add_task("waiting for the controller", total=None)

        def report(progress: tuple[str, int, int]) -> None:
            doing, done, total = progress
            display.update(bar, description=_printable(doing), completed=done, total=total or 1)

        yield report


def _location(name: str, path: Path | None) -> str:
    """Returns the path of a document's input, followed by its own name if that differs, as it does in an archive."""
    if not path:
        return name
    return str(path) if path.name == name else f"{path}: {name}"


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone():%F %T}"
    return "" if value is None else _printable(str(value))


def _printable(text: str) -> str:
    return _CONTROL_CHARACTER.sub("\ufffd", text)
