"""Jobs on a terminal. Names and messages are users' text, so none of it is read as markup."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager

import msgspec
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from ..model.job import Job

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    (out if out.is_terminal else Console(markup=False, highlight=False, emoji=False, width=400)).print(table)


def print_stages(job: Job) -> None:
    rows = (
        (each.name, each.state, f"{each.done}/{each.tasks}", ", ".join(each.devices), f"{each.ran:.2f} s")
        for each in job.stages
    )
    print_table(("Stage", "State", "Tasks", "Devices", "Ran"), rows)


def print_remarks(job: Job) -> None:
    """What the caller must know beside the files."""
    for finding in job.findings:
        err.print(f"{finding.document}: {finding.message} [{finding.code}]", style="yellow")
    if job.error:
        for line in [f"{each.name}: {each.message}" for each in job.error.documents] or [job.error.message]:
            err.print(line, style="red")
        err.print(job.error.remedy)
    elif job.state != "succeeded":
        err.print(
            f"The job {job.id} is {job.state}" + (f", waiting for {job.waiting_for}." if job.waiting_for else ".")
        )


@contextmanager
def progress_bar() -> Generator[Callable[[tuple[str, int, int]], None]]:
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        bar = progress.add_task("waiting for the controller", total=None)

        def show(news: tuple[str, int, int]) -> None:
            doing, done, total = news
            progress.update(bar, description=doing, completed=done, total=total or 1)

        yield show
