"""The names under which a job's results are offered and delivered."""

import re
from collections import Counter
from collections.abc import Iterable

from .failure import Fault

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_KNOWN = ("name", "ext", "n", "id", "cmd_id")


def check_pattern(pattern: str) -> None:
    for name in _PLACEHOLDER.findall(pattern):
        if name not in _KNOWN:
            known = ", ".join(f"{{{each}}}" for each in _KNOWN)
            raise Fault("bad-parameter", f"'filename' has the unknown placeholder {{{name}}}.", f"Use {known}.")


def result_names(names: Iterable[str], pattern: str = "", job: str = "", cmd_id: str = "") -> list[str]:
    """Distinct relative paths that cannot leave a folder. Only the pattern's own slashes make subfolders."""
    taken: dict[str, str] = {}
    repeats = Counter[str]()
    for number, name in enumerate(names, 1):
        stem, extension = _split(name)
        values = {"name": stem, "ext": extension[1:], "n": str(number), "id": job, "cmd_id": cmd_id or job}
        steps = [_fill(step, values) for step in pattern.split("/") if step] or [name]
        path = wanted = "/".join(map(_harmless, steps))
        stem, extension = _split(wanted)
        while path.casefold() in taken:
            repeats[wanted] += 1
            path = f"{stem}-{repeats[wanted] + 1}{extension}"
        taken[path.casefold()] = path
    return list(taken.values())


def natural_order(name: str) -> list[list[str | int]]:
    """Orders `page2` before `page10`, and `scan.tif` before `scan (2).tif`."""
    steps = (re.split(r"(\d{1,100})", re.sub(r"\.(?=\w+$)", "\0", step)) for step in name.casefold().split("/"))
    return [[int(part) if place % 2 else part for place, part in enumerate(parts)] for parts in steps]


def is_clutter(name: str) -> bool:
    """Whether a file is of those that file managers and editors leave behind."""
    return bool(re.fullmatch(r"(?is)(\._|~\$|\.~lock\.).*|.*~|\.ds_store|thumbs\.db|desktop\.ini", name))


def _fill(step: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: values[match[1]], step)


def _split(name: str) -> tuple[str, str]:
    match = re.search(r"(?<=.)\.\w{1,10}$", name)
    return (name[: match.start()], match[0]) if match else (name, "")


def _harmless(step: str) -> str:
    stem, extension = _split(re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", step).strip(". ") or "_")
    return stem.encode()[:200].decode(errors="ignore") + extension
