"""The names under which a job's results are offered and delivered."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from .document import Document
from .failure import Fault, abridged

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_KNOWN = ("name", "ext", "n", "id", "cmd_id")
_EXTENSION = re.compile(r"(?<=[^/])\.\w{1,10}\Z")
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff/\\:*?"<>|]')
_LONGEST_STEM, _LONGEST_STEP = 200, 230
"""In bytes. Disks allow 255, and a number and a hash may be added."""
_LONGEST_NAME = 1000
"""In characters, of a document's name or a part's path."""


def check_pattern(pattern: str) -> None:
    remedy = f"Use {', '.join(f'{{{name}}}' for name in _KNOWN)}."
    for name in _PLACEHOLDER.findall(pattern):
        if name not in _KNOWN:
            raise Fault("bad-parameter", f"'filename' has the unknown placeholder {{{name}}}.", remedy)
    if re.search("[{}]", _PLACEHOLDER.sub("", pattern)):
        raise Fault("bad-parameter", "'filename' has a brace that belongs to no placeholder.", remedy)


def result_names(names: Iterable[str], pattern: str = "", job: str = "", cmd_id: str = "") -> list[str]:
    """Distinct relative paths that cannot leave a folder. Only the pattern's own slashes make subfolders."""
    paths: list[str] = []
    for number, name in enumerate(names, 1):
        stem, extension = _split(name)
        values = {"name": stem, "ext": extension[1:], "n": str(number), "id": job, "cmd_id": cmd_id or job}
        steps = [_fill(step, values) for step in pattern.split("/") if step] or [name]
        paths.append("/".join(map(_harmless, steps)))
    return list(_distinct(paths))


def name_results(documents: Sequence[Document], pattern: str, job: str, cmd_id: str) -> dict[str, Document]:
    """The documents by their names, in their own order. The names are given out in the order of their numbers."""
    order = sorted(range(len(documents)), key=lambda place: documents[place].number)
    names = result_names((documents[place].name for place in order), pattern, job, cmd_id)
    return {name: documents[place] for place, name in sorted(zip(order, names, strict=True))}


def shortened(name: str) -> str:
    """A name of bounded length, with its start and its extension. Every page and result of a document repeats it."""
    return abridged(name, _LONGEST_NAME)


def natural_order(name: str) -> list[list[str | int]]:
    """Orders `page2` before `page10`, and `scan.tif` before `scan (2).tif`."""
    steps = (re.split(r"(\d{1,100})", re.sub(r"\.(?=\w+$)", "\0", step)) for step in name.casefold().split("/"))
    return [[int(part) if place % 2 else part for place, part in enumerate(parts)] for parts in steps]


def is_clutter(name: str) -> bool:
    """Whether a file is of those that file managers and editors leave behind."""
    return bool(re.fullmatch(r"(?is)(\._|~\$|\.~lock\.).*|.*~|\.ds_store|thumbs\.db|desktop\.ini", name))


def _fill(step: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: values[match[1]], step)


def _distinct(paths: Iterable[str]) -> Iterator[str]:
    """Numbers the repeats. Letter case makes no difference, since on some disks it makes none."""
    taken: set[str] = set()
    repeats = Counter[str]()
    for wanted in paths:
        path, key = wanted, wanted.casefold()
        while path.casefold() in taken:
            repeats[key] += 1
            stem, extension = _split(wanted)
            path = f"{stem}-{repeats[key] + 1}{extension}"
        taken.add(path.casefold())
        yield path


def _split(name: str) -> tuple[str, str]:
    match = _EXTENSION.search(name)
    return (name[: match.start()], match[0]) if match else (name, "")


def _harmless(step: str) -> str:
    stem, extension = _split(_FORBIDDEN.sub("_", step).strip(". ") or "_")
    room = min(_LONGEST_STEM, _LONGEST_STEP - len(extension.encode()))
    return (stem.encode()[:room].decode(errors="ignore") + extension).rstrip(". ")
