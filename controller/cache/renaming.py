"""Decides whether the result for one document is also valid for the same bytes under another name, and renames it.

Only fields that are known to hold the name are changed: a document's name and origin. Text is never edited. A result
whose text mentions the name is reused only for inputs of the same name.
"""

from pathlib import PurePosixPath

from msgspec.structs import replace

from ...model.document import Document
from ...model.failure import Failure
from ...model.naming import words_in

_SHOWS_NAME = "shows_name"
"""An operation gives this fact to a result whose file contains the input's name."""


def depends_on_name(asked: Document, documents: list[Document], failures: list[Failure]) -> bool:
    """Whether the result of `asked` could differ for another name in a way that `renamed` does not cover."""
    texts = [text for each in failures for text in (each.message, each.remedy)]
    for made in documents:
        if made.facts.get(_SHOWS_NAME) or not (_is_member(made, asked) or _is_named_after(made, asked)):
            return True
        texts += (text for finding in made.findings for text in (finding.message, finding.part))
        texts += (
            value for name, value in made.facts.items() if isinstance(value, str) and asked.facts.get(name) != value
        )
    # The stem also finds derived names, such as 'report.pdf'. A match by coincidence only costs a cache hit.
    name = words_in(asked.stem)
    longest_word = max(name.split(), key=len, default="")  # Looking for it first is far quicker than splitting texts.
    return any(name in words_in(text) for text in texts if longest_word in text)


def renamed(made: Document, old: Document, new: Document) -> Document:
    """Returns a result of the input `old` as it would be for the input `new`."""
    takes_name = _is_named_after(made, old) and not _is_member(made, old)
    return replace(
        made,
        origin=new.origin[:1] + made.origin[1:],
        name=new.stem + made.name.removeprefix(old.stem) if takes_name else made.name,
        # The facts that were passed through may say where the input came from.
        facts={name: new.facts[name] if old.facts.get(name) == value else value for name, value in made.facts.items()},
    )


def _is_member(made: Document, asked: Document) -> bool:
    """Whether the result was unpacked from the input, and has the name that it had inside."""
    return len(made.origin) > len(asked.origin) and made.name == PurePosixPath(made.origin[-1]).name


def _is_named_after(made: Document, asked: Document) -> bool:
    return made.name == asked.name or made.name.startswith((f"{asked.stem}.", f"{asked.stem}-"))
