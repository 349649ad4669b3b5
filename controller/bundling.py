"""Packs the assets of a large typesetting command into one zip, which `typeset` reads as the files in it.

Each document names all of its assets, in the stored command and in every message and key. With a zip it names one.
"""

import asyncio
import shutil
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

from ..model.command import Command, Input
from ..model.document import Blob
from ..model.limits import Limits
from ..storage.store import Store
from .catalogue import Catalogue

_FEW_USES = 2_000
"""Up to this many contents times assets, naming the assets costs less than copying them."""


async def bundled(command: Command, catalogue: Catalogue, store: Store, limits: Limits) -> Command:
    """The command as it is, unless a zip pays and can stand for its assets."""
    assets = [each for each in command.inputs if each.asset and not each.name.lower().endswith(".zip")]
    contents = sum(not each.asset for each in command.inputs)
    if min(contents, len(assets)) < 2 or contents * len(assets) <= _FEW_USES:
        return command
    files = {each.name: each.file for each in assets if each.name and each.file.sha256}
    _, signature = catalogue.find(command.flow)
    if "template" not in signature.parameters or len(files) < len(assets):  # Admission says what is wrong with them.
        return command
    if len(files) > limits.archive_parts or sum(file.size for file in files.values()) > limits.unpacked_bytes:
        return command
    file = await asyncio.to_thread(_zip, files, store)
    others = [each for each in command.inputs if not (each.asset and each.name in files)]
    return replace(command, inputs=[*others, Input(f"assets-{file.sha256[:12]}.zip", file, asset=True)])


def _zip(files: dict[str, Blob], store: Store) -> Blob:
    """With no times in it, so that a repeated command is the same command, and its results are in the cache."""
    with tempfile.TemporaryDirectory(dir=store.incoming) as folder:
        path = Path(folder, "assets.zip")
        with zipfile.ZipFile(path, "w") as archive:
            for name, file in sorted(files.items()):
                member = archive.open(zipfile.ZipInfo(name), "w", force_zip64=True)
                with member, store.verified(file).open("rb") as content:
                    shutil.copyfileobj(content, member)
        return store.adopt(path)
