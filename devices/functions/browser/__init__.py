"""Prints HTML and Markdown with a headless Chromium, which each engine keeps running.

convert.py    the operation: loads a page, prints it, and checks the result
printing.py   chooses the size, margins and scale of the pages
tab.py        loads one document after another, and keeps them apart (the .js files run in the page)
requests.py   answers a page's requests from its assets, and refuses all others
chromium.py   starts the confined program
devtools.py   speaks the DevTools protocol with it
"""

import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ....model.function import Function, Operation, Survey
from ...formats.declarations import CONVERTED_FACTS, ComposeParams, survey

INSTALL_REMEDY = "Install Chromium, so that HTML prints as in a browser: apt-get install chromium-headless-shell"
_NAMES = ("chromium-headless-shell", "chromium")
_DEBIAN_FOLDER = "/usr/lib/chromium"


def find_program(settings: Mapping[str, Any]) -> Path | None:
    names = [str(settings["chromium"])] if "chromium" in settings else _NAMES
    found = next(filter(None, map(shutil.which, names)), None)
    if not found:
        return None
    program = Path(found).resolve()
    if program.name == "snap":  # Ubuntu's Chromium is a snap, which cannot start in our confinement.
        return None
    if program.parent == Path("/usr/bin"):  # Debian's launcher is a script that adds the options of a desktop.
        return Path(shutil.which(program.name, path=_DEBIAN_FOLDER) or program)
    return program


def _survey(settings: Mapping[str, Any]) -> Survey:
    """Asks Chromium for its version, which no file states. That takes a few hundredths of a second."""
    if program := find_program(settings):
        with suppress(OSError, subprocess.SubprocessError):
            printed = subprocess.run([program, "--version"], capture_output=True, text=True, check=True, timeout=30)
            version = next((word for word in printed.stdout.split() if word[0].isdigit()), "unknown")
            return Survey(f"chromium-{version}+{survey('chardet', 'markdown-it-py').version}")
    return Survey("", missing=INSTALL_REMEDY, optional=True)


_OPERATION = Operation(
    "browser", f"{__name__}.convert:convert", ComposeParams, ("text/html", "text/markdown"), CONVERTED_FACTS
)
FUNCTION = Function("browser", (_OPERATION,), survey=_survey, tasks_per_engine=2_000)
