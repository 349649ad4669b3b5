"""What a parent knows of its children: their offers, how much of each is in use, and which files they have."""

from bisect import bisect_right, insort
from collections import defaultdict
from dataclasses import dataclass, field

from ..model.document import Document, referenced_files
from ..model.messages import Offer, Offers, Task
from .usage import SPARE_SLOT_DELAY, SlotUsage

_FILES_REMEMBERED = 10_000


def offer_kind(offer: Offer) -> tuple[object, ...]:
    """Offers of one kind differ only in size."""
    return offer.operations, offer.labels, offer.languages, offer.version, offer.missing, offer.queues


@dataclass(eq=False, slots=True)
class Pool:
    """One offer of one child, and the tasks that are outstanding on it."""

    child: "Child"
    offer: Offer
    usage: SlotUsage
    """Shared by all leaves with the same kind of offer. A child that keeps queues shares its slots out by itself."""
    held: int = 0
    ranks: dict[str, list[int]] = field(default_factory=dict[str, list[int]])
    """For a child that keeps queues: the sorted ranks of each project's outstanding tasks."""
    pace: float = 0
    """Recent seconds a task."""

    @property
    def contended(self) -> bool:
        """A child that keeps queues has tasks of several projects."""
        return len(self.ranks) > 1

    def has_room(self, now: float) -> bool:
        """Whether it might admit some project's task."""
        offer = self.offer
        spare_slots = offer.spare_slots if now >= self.usage.stalled_at else 0
        return offer.queues or self.held < offer.credit + spare_slots

    def admits(self, project: str, rank: int, now: float) -> bool:
        if not self.offer.queues:
            return self.held < self.offer.credit or (project not in self.usage.held and self.has_room(now))
        # Where projects compete, each needs tasks waiting at the child, or the child would have no choice to make.
        credit = self.offer.credit * (2 if self.contended else 1)
        ranks = self.ranks.get(project, ())
        return len(ranks) < credit or (credit > 0 and ranks[-credit] < rank)

    def cost(self, task: Task) -> tuple[float, ...]:
        """Lower is better: an idle slot, then the files at hand, then the least load, then the best pace."""
        slots = self.offer.slots
        at_hand = sum(each.file.size for each in task.documents if each.file.sha256 in self.child.files)
        return self.held >= slots, -at_hand, self.held // slots, self.pace, self.held / slots

    def take(self, task: Task, now: float) -> None:
        self.held += 1
        if self.offer.queues:
            insort(self.ranks.setdefault(task.project, []), task.rank)
        else:
            self.usage.take(task.project)
            if self.held <= self.offer.credit:
                self.usage.stalled_at = now + SPARE_SLOT_DELAY

    def release(self, task: Task, ran: float) -> None:
        self.held -= 1
        if self.offer.queues:
            ranks = self.ranks[task.project]
            del ranks[bisect_right(ranks, task.rank) - 1]
            if not ranks:
                del self.ranks[task.project]
        else:
            self.usage.release(task.project, ran)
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

    def update(self, offers: Offers, usages: defaultdict[object, SlotUsage]) -> None:
        """A pool outlives its offer, since tasks may still be outstanding when the same is offered again."""
        self.complete = offers.complete
        self.pools = []
        for offer in offers.offers:
            kind = offer_kind(offer)
            pool = self._known.setdefault(kind, Pool(self, offer, usages[kind]))
            pool.offer = offer
            self.pools.append(pool)

    def note_files(self, documents: list[Document]) -> None:
        """Note files that have crossed to another host. A child of this host has no advantage: it shares our store."""
        if self.remote:
            if len(self.files) > _FILES_REMEMBERED:
                self.files.clear()
            self.files.update(dict.fromkeys(file.sha256 for file in referenced_files(documents)))
