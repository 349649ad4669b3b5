"""The `oakgall` command. Each subcommand imports what it needs when it runs, so that the others stay quick."""

import sys

import typer

from ..model.failure import Fault
from . import access, check, demo, deploy, jobs, run, serve, template

app = typer.Typer(
    description="A document job cluster: typeset, convert, render, OCR and export.",
    epilog="Exit codes: 1 a job failed, 2 refused, 3 the system failed, 4 a job is paused or awaits review.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for module in serve, run, jobs, check, demo, template, access, deploy:
    app.add_typer(module.app)


def main() -> None:
    try:
        app()
    except Fault as fault:
        print(f"oakgall: {fault.failure.message}", fault.failure.remedy, sep="\n", file=sys.stderr)
        sys.exit(2 if fault.failure.blame == "input" else 3)
    except OSError as error:
        print(f"oakgall: {error.filename or ''}: {error.strerror}.", file=sys.stderr)
        sys.exit(3)
