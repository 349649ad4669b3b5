"""The topology's section `renditions`."""

import re
from collections.abc import Mapping

from msgspec import Struct

from ..model.failure import suggest
from ..model.sources import Source
from .reader import Located

_BYTES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


class RenditionsSection(Struct, frozen=True, rename="kebab"):
    cache: bool = True
    """Whether the results of the controller's stages are kept and joined. Objects' renditions always are."""
    size: str = "10 GiB"
    """What those results and renditions may take up together, recognised text aside."""
    text_sources: dict[str, tuple[str, ...]] = {}
    """For a source, the sources that are asked in order for an object's full text before OCR is run."""

    def __post_init__(self) -> None:
        self.most_bytes()

    def most_bytes(self) -> int:
        match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]i?|)b?", self.size.strip().lower())
        if not match:
            raise ValueError(f"'{self.size}' is not a size such as 500 MB or 10 GiB")
        return int(float(match[1]) * _BYTES[match[2]])


def check_renditions(section: RenditionsSection, sources: Mapping[str, Source], node: Located) -> None:
    for name, earlier in section.text_sources.items():
        place = node.at("text-sources", name)
        for each in name, *earlier:
            if each not in sources:
                place.refuse(f"There is no source '{each}'.", suggest(each, sources))
            for project in set(sources[name].projects) - set(sources[each].projects):
                place.refuse(f"'{each}' does not serve the project '{project}', as '{name}' does.", "Add it there.")
