"""The names under which a job's results are offered and delivered."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from .document import Document
from .failure import Fault, abridged

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_PLACEHOLDER_NAMES = ("name", "ext", "n", "id", "cmd_id")
_EXTENSION = re.compile(r"(?<=[^/])\.\w{1,10}\Z")
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff/\\:*?"<>|]')
_LONGEST_STEM, _LONGEST_STEP = 200, 230
"""In bytes. File systems allow 255, and a number and a hash may be added."""
_LONGEST_NAME = 1000
"""The most characters in a document's name or a part's path."""


def check_pattern(pattern: str) -> None:
    """Raises a `Fault` if the parameter `filename` is not a valid pattern."""
    remedy = f"Use {', '.join(f'{{{name}}}' for name in _PLACEHOLDER_NAMES)}."
    for name in _PLACEHOLDER.findall(pattern):
        if name not in _PLACEHOLDER_NAMES:
            raise Fault("bad-parameter", f"'filename' has the unknown placeholder {{{name}}}.", remedy)
    if re.search("[{}]", _PLACEHOLDER.sub("", pattern)):
        raise Fault("bad-parameter", "'filename' has a brace that belongs to no placeholder.", remedy)


def result_names(names: Iterable[str], pattern: str = "", job: str = "", cmd_id: str = "") -> list[str]:
    """Returns distinct relative paths that cannot leave a folder. Only slashes in the pattern make subfolders."""
    paths: list[str] = []
    for number, name in enumerate(names, 1):
        stem, extension = _split_extension(name)
        values = {"name": stem, "ext": extension[1:], "n": str(number), "id": job, "cmd_id": cmd_id or job}
        steps = [_fill_placeholders(step, values) for step in pattern.split("/") if step] or [name]
        paths.append("/".join(map(_safe_file_name, steps)))
    return list(_numbered(paths))


def name_results(documents: Sequence[Document], pattern: str, job: str, cmd_id: str) -> dict[str, Document]:
    """Returns the documents by their result names, in the same order. Names are assigned in the order of `number`."""
    order = sorted(range(len(documents)), key=lambda index: documents[index].number)
    names = result_names((documents[index].name for index in order), pattern, job, cmd_id)
    return {name: documents[index] for index, name in sorted(zip(order, names, strict=True))}


def shortened(name: str) -> str:
    """Limits the length of a name, which every page and result of a document repeats. The extension is kept."""
    return abridged(name, _LONGEST_NAME)


def words_in(text: str) -> str:
    """Returns a text's words, each between spaces. They stay the same when a name is made printable or safe."""
    return " ".join(["", *re.findall(r"[^\W_]+", text), ""])


def natural_order(name: str) -> list[list[str | int]]:
    """Returns a sort key that puts `page2` before `page10`, and `scan.tif` before `scan (2).tif`."""
    steps = (re.split(r"(\d{1,100})", re.sub(r"\.(?=\w+$)", "\0", step)) for step in name.casefold().split("/"))
    return [[int(part) if index % 2 else part for index, part in enumerate(parts)] for parts in steps]


def is_clutter(name: str) -> bool:
    """Returns whether this is a file that file managers and editors leave behind."""
    return bool(re.fullmatch(r"(?is)(\._|~\$|\.~lock\.).*|.*~|\.ds_store|thumbs\.db|desktop\.ini", name))


def _fill_placeholders(step: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: values[match[1]], step)


def _numbered(paths: Iterable[str]) -> Iterator[str]:
    """Numbers repeated paths. Letter case is ignored, because some file systems ignore it."""
    taken: set[str] = set()
    repeats = Counter[str]()
    for wanted in paths:
        path, key = wanted, wanted.casefold()
        while path.casefold() in taken:
            repeats[key] += 1
            stem, extension = _split_extension(wanted)
            path = f"{stem}-{repeats[key] + 1}{extension}"
        taken.add(path.casefold())
        yield path


def _split_extension(name: str) -> tuple[str, str]:
    match = _EXTENSION.search(name)
    return (name[: match.start()], match[0]) if match else (name, "")


def _safe_file_name(step: str) -> str:
    stem, extension = _split_extension(_FORBIDDEN.sub("_", step).strip(". ") or "_")
    room = min(_LONGEST_STEM, _LONGEST_STEP - len(extension.encode()))
    return (stem.encode()[:room].decode(errors="ignore") + extension).rstrip(". ")
