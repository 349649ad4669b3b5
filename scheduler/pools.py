"""What a parent knows of its children: their offers, how much of each is in use, and which files they have."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ..model.document import Document, files_of
from ..model.messages import Offer, Offers, Task

_FILES_REMEMBERED = 10_000


class Need(NamedTuple):
    """What a task asks of a device."""

    operation: str
    labels: frozenset[str]
    language: str

    @property
    def languages(self) -> set[str]:
        return set(self.language.split("+")) - {""}

    def met_by(self, offer: Offer) -> bool:
        speaks = offer.languages is None or self.languages <= offer.languages
        return self.operation in offer.operations and self.labels <= offer.labels and speaks and not offer.missing


def need_of(task: Task) -> Need:
    return Need(task.operation, task.labels, str(task.params.get("language", "")))


def kind_of(offer: Offer) -> tuple[object, ...]:
    """Offers of one kind differ only in size."""
    return offer.operations, offer.labels, offer.languages, offer.version, offer.missing


@dataclass(eq=False, slots=True)
class Pool:
    """One offer of one child, and the tasks that are outstanding on it."""

    child: "Child"
    offer: Offer
    held: int = 0
    ranks: Counter[int] = field(default_factory=Counter[int])
    pace: float = 0
    """Recent seconds a task."""

    def admits(self, rank: int) -> bool:
        if self.held < self.offer.credit:
            return True
        return self.offer.queues and sum(n for held, n in self.ranks.items() if held >= rank) < self.offer.credit

    def cost(self, task: Task) -> tuple[float, ...]:
        """Lower is better: an idle slot, then the files at hand, then the least load, then the best pace."""
        slots = self.offer.slots
        at_hand = sum(each.file.size for each in task.documents if each.file.sha256 in self.child.files)
        return self.held >= slots, -at_hand, self.held // slots, self.pace, self.held / slots

    def take(self, rank: int) -> None:
        self.held += 1
        self.ranks[rank] += 1

    def release(self, rank: int, ran: float) -> None:
        self.held -= 1
        if self.ranks[rank] == 1:
            self.ranks.pop(rank)
        else:
            self.ranks[rank] -= 1
        if ran:
            self.pace += (ran - self.pace) / 4


@dataclass(eq=False)
class Child:
    """One link to a child. A device with replicas has several."""

    link: str
    device: str
    remote: bool
    complete: bool = False
    pools: list[Pool] = field(default_factory=list[Pool])
    files: dict[str, None] = field(default_factory=dict[str, None])
    _known: dict[object, Pool] = field(default_factory=dict[object, Pool])

    def update(self, offers: Offers) -> None:
        """A pool outlives its offer, since tasks may still be outstanding when the same is offered again."""
        self.complete = offers.complete
        self.pools = [self._known.setdefault(kind_of(offer), Pool(self, offer)) for offer in offers.offers]
        for pool, offer in zip(self.pools, offers.offers, strict=True):
            pool.offer = offer

    def remember(self, documents: list[Document]) -> None:
        """Note files that have crossed to another host. A child of this host has no advantage: it shares our store."""
        if self.remote:
            if len(self.files) > _FILES_REMEMBERED:
                self.files.clear()
            self.files.update(dict.fromkeys(file.sha256 for file in files_of(documents)))
