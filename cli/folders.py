"""Finds the inputs in folders, and saves the results in folders of the same shape."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..model.failure import Fault
from ..model.job import Job, ResultFile
from ..model.naming import is_clutter, natural_order, result_names
from .show import ProgressReporter

if TYPE_CHECKING:
    from ..client import Client


class InputFile(NamedTuple):
    path: Path
    subfolder: Path
    """Its folder, relative to the folder that the user named."""


def find_inputs(paths: Iterable[Path], output: Path) -> list[InputFile]:
    """Expands each folder to the files below it, in natural order. Skips hidden files, clutter and `output`."""
    found: list[InputFile] = []
    for path in paths:
        if not path.is_dir():
            found.append(InputFile(path, Path()))
        elif files := list(_walk(path, frozenset([output.resolve()]))):
            found += (InputFile(file, file.parent.relative_to(path)) for file in files)
        else:
            raise Fault("no-input", f"The folder {path} has no files.", "Name another folder.")
    return found


def _walk(folder: Path, skipped: frozenset[Path]) -> Iterator[Path]:
    """Follows symbolic links, except those that lead back to a folder that is being walked."""
    skipped |= {folder.resolve()}
    visible = [path for path in folder.iterdir() if not (path.name.startswith(".") or is_clutter(path.name))]
    for path in sorted(visible, key=lambda path: (path.is_dir(), natural_order(path.name))):
        if path.is_file():
            yield path
        elif not path.is_dir():
            raise Fault("no-input", f"{path} is a broken link, or not a regular file.", "Fix or remove it.")
        elif path.resolve() not in skipped:
            yield from _walk(path, skipped)


def save_results(
    client: "Client", job: Job, folder: Path, report: ProgressReporter, inputs: Sequence[InputFile] = ()
) -> list[Path]:
    """Downloads each result into the subfolder of the input that it came from."""
    saved: list[Path] = []
    for file, path in _result_paths(job.files, inputs):
        report(("saving", len(saved), len(job.files)))
        saved.append(client.download(file, folder / path))
    return saved


def _result_paths(files: Sequence[ResultFile], inputs: Sequence[InputFile]) -> Iterator[tuple[ResultFile, Path]]:
    subfolders: dict[tuple[str, ...], Path] = {(str(number),): each.subfolder for number, each in enumerate(inputs, 1)}
    by_subfolder = defaultdict[Path, list[ResultFile]](list)
    for file in files:
        by_subfolder[subfolders.get(file.origin[:1], Path())].append(file)
    # The job numbers equal names, which is not needed across subfolders. Names from a `filename` pattern are kept.
    has_own_names = result_names(file.document for file in files) == [file.name for file in files]
    for subfolder, group in by_subfolder.items():
        names = result_names(file.document for file in group) if has_own_names else [file.name for file in group]
        yield from ((file, subfolder / name) for file, name in zip(group, names, strict=True))
