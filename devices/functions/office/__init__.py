"""Converts text documents, workbooks, presentations and drawings with LibreOffice, which each engine keeps running.

`convert.py` has the steps. `stored_text/` reads the text in the file, and `repairs/` edits a copy of the file.
LibreOffice loads that copy. Then `writer/`, `calc/` or `impress/` adjusts the loaded document and exports it. Last,
the PDF is compared with the stored text, and `checks/` looks for other losses.
"""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from ....model.function import Function, Operation, Params, Survey
from ....model.paper import Landscape, Margins, Paper
from ...formats.declarations import CONVERTED_FACTS, Password
from ...formats.office.media_types import FILTERS

_COMPONENTS = {
    "writer": "libswlo.so",
    "calc": "libsclo.so",
    "impress": "libsdlo.so",
    "draw": "libsdlo.so",
    "math": "libsmlo.so",
}
"""The library of each component. All are needed, since any document can embed a table, a drawing or an equation."""

Fit = Annotated[
    Literal["auto", "width", "page"],
    Meta(description="Scales each sheet down to one page's width, or to one page. With auto, the workbook decides."),
]
Locale = Annotated[
    str,
    Meta(
        pattern=r"^(|[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3})$",
        description="The language and region whose formats for dates and numbers are used, such as de-DE.",
    ),
]


class OfficeParams(Params, frozen=True):
    password: Password = ""
    locale: Locale = ""
    fit: Fit = "auto"
    paper: Paper = ""
    landscape: Landscape = ""
    margins: Margins = ""


def program_folder(settings: Mapping[str, Any]) -> Path | None:
    found = shutil.which(str(settings.get("soffice", "soffice")))
    return Path(found).resolve().parent if found else None


def uno_folder(program: Path) -> Path | None:
    """Returns the folder of LibreOffice's Python bridge. It is not on PyPI, so no virtual environment has it."""
    folders = (Path("/usr/lib/python3/dist-packages"), program)
    return next((folder for folder in folders if (folder / "uno.py").exists()), None)


def _survey(settings: Mapping[str, Any]) -> Survey:
    program = program_folder(settings)
    lacking = [f"libreoffice-{name}" for name in _COMPONENTS if not program or not _has_component(program, name)]
    if not program or not uno_folder(program):
        lacking.append("python3-uno")
    if not program or lacking:
        problem = "LibreOffice is incomplete" if program else "Install LibreOffice"
        return Survey("", missing=f"{problem}: apt-get install {' '.join(lacking)}")
    return Survey(f"libreoffice-{_version(program)}")


def _has_component(program: Path, name: str) -> bool:
    return (program / _COMPONENTS[name]).exists() and (program.parent / f"share/registry/{name}.xcd").exists()


def _version(program: Path) -> str:
    """Reads the version from the registry, since `soffice --version` would slow down every start."""
    registry = program.parent / "share/registry/main.xcd"
    settings = registry.read_bytes() if registry.exists() else b""
    found = re.search(rb'"ooSetupVersionAboutBox">\s*<value>([\d.]+)', settings)
    return found[1].decode() if found else "unknown"


FUNCTION = Function(
    "office",
    (Operation("office", f"{__name__}.convert:convert", OfficeParams, tuple(FILTERS), CONVERTED_FACTS),),
    survey=_survey,
    warm=f"{__name__}.libreoffice:running",
    tasks_per_engine=500,
)
