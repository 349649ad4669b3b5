"""Where the language models are."""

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
    """What an engine needs in order to find the folder that its device found."""
    return {_VARIABLE: os.path.abspath(named)} if (named := os.environ.get(_VARIABLE)) else {}  # noqa: PTH100


def models(settings: Mapping[str, Any]) -> dict[str, Path]:
    """The model file of each installed language."""
    named = settings.get("tessdata") or os.environ.get(_VARIABLE)
    for folder in [named] if named else _SYSTEM_FOLDERS:
        if files := sorted(Path(folder).glob("*.traineddata")):
            return {file.stem: file for file in files if file.stem not in _NOT_LANGUAGES}
    return {}


def choose(languages: str, settings: Mapping[str, Any]) -> tuple[Path, ...]:
    """The model files for `deu+eng`, in that order."""
    installed = models(settings)
    wanted = dict.fromkeys(languages.split("+"))
    for language in wanted:
        if language not in installed:
            raise Fault(
                "missing-language",
                f"The language '{language}' is not installed.",
                f"Install the Debian package tesseract-ocr-{language.replace('_', '-')}, "
                f"or choose from: {', '.join(installed)}.",
            )
    return tuple(installed[language] for language in wanted)
