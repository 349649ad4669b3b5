"""What a task asks of a device, and what to tell a caller when no device has it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..model.failure import Failure, suggest
from ..model.messages import Offer, Task

_ANY: frozenset[str] = frozenset()
_UNKNOWN = frozenset({""})
"""Stands for all languages that no device has."""


class Need(NamedTuple):
    operation: str
    labels: frozenset[str]
    languages: frozenset[str]

    def met_by(self, offer: Offer) -> bool:
        speaks = offer.languages is None or self.languages <= offer.languages
        return self.operation in offer.operations and self.labels <= offer.labels and speaks and not offer.missing

    def widened(self, offered: Iterable[frozenset[str]]) -> "Need":
        """With every language that the same devices have in common, given each device's languages.

        The same devices meet the widened need. Callers can name languages in endless ways, but there are only as many
        widened needs as the devices make for, so these are safe to use as keys.
        """
        if not self.languages:
            return self
        covering = [languages for languages in offered if self.languages <= languages]
        common = covering[0].intersection(*covering[1:]) if covering else _UNKNOWN
        return Need(self.operation, self.labels, common)


def need_of(task: Task) -> Need:
    language = task.params.get("language")
    return Need(task.operation, task.labels, frozenset(str(language).split("+")) - {""} if language else _ANY)


def explain_unmet_need(need: Need, offered: list[Offer]) -> Failure:
    """Why none of the offers meets a need."""
    offers = [offer for offer in offered if need.operation in offer.operations]
    usable = [offer for offer in offers if need.labels <= offer.labels and not offer.missing]
    if usable:
        return _missing_language(need, usable)
    if advice := next((offer.missing for offer in offers if offer.missing), ""):
        return Failure("missing-program", f"No device can do '{need.operation}'.", advice, "system")
    labelled = f" with the labels {', '.join(sorted(need.labels))}" if need.labels else ""
    message = f"No device{labelled} offers '{need.operation}'."
    return Failure("no-device", message, "Connect one, or declare one in the topology.", "system")


def _missing_language(need: Need, offers: list[Offer]) -> Failure:
    installed = min((offer.languages or _ANY for offer in offers), key=lambda each: len(need.languages - each))
    lacking = sorted(need.languages - installed)
    packages = " ".join(f"tesseract-ocr-{language.replace('_', '-')}" for language in lacking)
    remedy = suggest(lacking[0], installed)
    if all(re.fullmatch(r"[a-z]{3}(_[a-z]+)*", language) for language in lacking):  # As Tesseract names them.
        remedy += f" Or install it: apt install {packages}"
    return Failure("missing-language", f"No device has the language {'+'.join(lacking)}.", remedy)
