"""What a task needs from a device, and what to tell the caller when no device has it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..model.document import Value
from ..model.failure import Failure, suggest
from ..model.messages import Offer, Task

_NO_LANGUAGES: frozenset[str] = frozenset()
_UNAVAILABLE = frozenset({""})
"""Stands for any set of languages that no device has."""


class Need(NamedTuple):
    operation: str
    labels: frozenset[str]
    languages: frozenset[str]

    def met_by(self, offer: Offer) -> bool:
        has_languages = offer.languages is None or self.languages <= offer.languages
        return (
            self.operation in offer.operations and self.labels <= offer.labels and has_languages and not offer.missing
        )

    def widened(self, offered: Iterable[frozenset[str]]) -> "Need":
        """Returns this need with all the languages that its devices share. `offered` has each device's languages.

        The same devices meet the widened need. Callers can name endless combinations of languages, but the number of
        widened needs depends only on the devices, so they are safe to use as keys.
        """
        if not self.languages:
            return self
        covering = [languages for languages in offered if self.languages <= languages]
        common = covering[0].intersection(*covering[1:]) if covering else _UNAVAILABLE
        return Need(self.operation, self.labels, common)


def need_of(task: Task) -> Need:
    return Need(task.operation, task.labels, task.languages)


def languages_in(value: Value) -> frozenset[str]:
    """Returns the languages that a parameter's value, such as `deu+eng`, names."""
    return frozenset(str(value).split("+")) - {""} if value else _NO_LANGUAGES


def explain_unmet_need(need: Need, offered: list[Offer]) -> Failure:
    """Returns the failure for a task whose need none of the offers meets."""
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
    closest = min(offers, key=lambda offer: len(need.languages.difference(offer.languages or ())))
    installed, packages = closest.languages or _NO_LANGUAGES, closest.language_packages
    missing = sorted(need.languages - installed)
    remedy = suggest(missing[0], installed)
    if packages and all(re.fullmatch(packages.pattern, language) for language in missing):
        names = " ".join(packages.prefix + language.replace("_", "-") for language in missing)
        remedy += f" Or install it: {packages.command} {names}"
    return Failure("missing-language", f"No device has the language {'+'.join(missing)}.", remedy)
