"""Finds Tesseract's language models."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....model.failure import Fault

_VARIABLE = "TESSDATA_PREFIX"
_SYSTEM_FOLDERS = (
    "/usr/share/tesseract-ocr/5/tessdata",
    "/usr/share/tesseract-ocr/4.00/tessdata",
    "/usr/share/tesseract/tessdata",
    "/usr/share/tessdata",
    "/usr/local/share/tessdata",
    "/opt/homebrew/share/tessdata",
)
_NOT_LANGUAGES = ("osd", "equ")


def environment() -> dict[str, str]:
    """Returns the variables that let an engine find the same folder as its device."""
    return {_VARIABLE: os.path.abspath(configured)} if (configured := os.environ.get(_VARIABLE)) else {}  # noqa: PTH100


def installed_models(settings: Mapping[str, Any]) -> dict[str, Path]:
    """Returns the model file of each installed language."""
    configured = settings.get("tessdata") or os.environ.get(_VARIABLE)
    for folder in [configured] if configured else _SYSTEM_FOLDERS:
        if files := sorted(Path(folder).glob("*.traineddata")):
            return {file.stem: file for file in files if file.stem not in _NOT_LANGUAGES}
    return {}


def choose_models(languages: str, settings: Mapping[str, Any]) -> tuple[Path, ...]:
    """Returns the model files for a value such as `deu+eng`, in the same order."""
    installed = installed_models(settings)
    wanted = dict.fromkeys(languages.split("+"))
    for language in wanted:
        if language not in installed:
            package = f"tesseract-ocr-{language.replace('_', '-')}"
            remedy = f"Install the Debian package {package}, or choose from: {', '.join(installed)}."
            raise Fault("missing-language", f"The language '{language}' is not installed.", remedy)
    return tuple(installed[language] for language in wanted)
