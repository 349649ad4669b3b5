"""The `oakgall` command. Each subcommand imports what it needs when it runs, so that the others stay quick."""

import gc
import sys
from typing import Annotated, Any

import typer

from ..model.failure import Fault
from . import access, check, demo, deploy, exit_codes, flows, jobs, run, serve, show, template, tree
from .exit_codes import ExitCode

app = typer.Typer(epilog=exit_codes.EXPLAINED, no_args_is_help=True, pretty_exceptions_enable=False)
for module in serve, run, jobs, flows, tree, check, demo, template, access, deploy:
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("oakgall", version("oakgall"))
        raise typer.Exit


@app.callback()
def oakgall(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, description="Print the version.")
    ] = False,
) -> None:
    """A document job cluster: typeset, convert, render, OCR and export."""


def main() -> None:
    _speed_up_start()
    try:
        app()
    except Fault as fault:
        show.print_note(f"oakgall: {fault.failure.message}\n{fault.failure.remedy}".strip())
        sys.exit(ExitCode.REFUSED if fault.failure.blame == "input" else ExitCode.SYSTEM_FAILED)
    except OSError as error:
        path = f"{error.filename}: " if error.filename else ""
        show.print_note(f"oakgall: {path}{error.strerror or error}.")
        sys.exit(ExitCode.SYSTEM_FAILED)
    finally:
        gc.freeze()  # Skips the search for reference cycles at exit, which takes longer than a small job.


def _speed_up_start() -> None:
    gc.set_threshold(1_000_000)  # Imports create many objects and no garbage.
    # httpx imports its own command line, with Click and Rich, if it can. That would add a fifth to the time of a small
    # job, and there is no public switch. So httpx has an upper bound, and a test fails if Rich gets imported.
    modules: dict[str, Any] = sys.modules
    modules["httpx._main"] = None
