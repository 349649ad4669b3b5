"""A node's view of its children: their offers, how much of each offer is in use, and which files they have."""

from bisect import bisect_right, insort
from collections import defaultdict
from dataclasses import dataclass, field

from ..model.document import Document, referenced_files
from ..model.messages import Offer, Offers, Task
from .usage import SPARE_SLOT_DELAY, SlotUsage

_FILES_REMEMBERED = 10_000


def offer_kind(offer: Offer) -> tuple[object, ...]:
    """Returns a key that is the same for offers which differ only in their slots and credit."""
    return offer.operations, offer.labels, offer.languages, offer.version, offer.missing, offer.queues


@dataclass(eq=False, slots=True)
class Pool:
    """One offer of one child, and the tasks that are outstanding on it."""

    child: "Child"
    offer: Offer
    usage: SlotUsage
    """All leaves with the same kind of offer share this. It is unused for a child that keeps queues of its own."""
    outstanding: int = 0
    ranks: dict[str, list[int]] = field(default_factory=dict[str, list[int]])
    """For a child that keeps queues: the sorted ranks of each project's outstanding tasks."""
    mean_seconds: float = 0
    """A moving average of the seconds that its tasks take."""

    @property
    def contended(self) -> bool:
        """Whether this is a child that keeps queues and has tasks of several projects."""
        return len(self.ranks) > 1

    def has_room(self, now: float) -> bool:
        """Whether `admits` could be true for any project."""
        offer = self.offer
        spare_slots = offer.spare_slots if now >= self.usage.spare_from else 0
        return offer.queues or self.outstanding < offer.credit + spare_slots

    def admits(self, project: str, rank: int, now: float) -> bool:
        if not self.offer.queues:
            return self.outstanding < self.offer.credit or (project not in self.usage.slots and self.has_room(now))
        # When projects compete, each needs tasks waiting at the child. Otherwise the child could not choose fairly.
        credit = self.offer.credit * (2 if self.contended else 1)
        ranks = self.ranks.get(project, ())
        return len(ranks) < credit or (credit > 0 and ranks[-credit] < rank)

    def cost(self, task: Task) -> tuple[float, ...]:
        """Returns a sort key that prefers an idle slot, then having the task's files, then low load, then speed."""
        slots = self.offer.slots
        bytes_present = sum(each.file.size for each in task.documents if each.file.sha256 in self.child.files)
        return (
            self.outstanding >= slots,
            -bytes_present,
            self.outstanding // slots,
            self.mean_seconds,
            self.outstanding / slots,
        )

    def take(self, task: Task, now: float) -> None:
        self.outstanding += 1
        if self.offer.queues:
            insort(self.ranks.setdefault(task.project, []), task.rank)
        else:
            self.usage.take(task.project)
            if self.outstanding <= self.offer.credit:
                self.usage.spare_from = now + SPARE_SLOT_DELAY

    def release(self, task: Task, ran: float) -> None:
        self.outstanding -= 1
        if self.offer.queues:
            ranks = self.ranks[task.project]
            del ranks[bisect_right(ranks, task.rank) - 1]
            if not ranks:
                del self.ranks[task.project]
        else:
            self.usage.release(task.project, ran)
        if ran:
            self.mean_seconds += (ran - self.mean_seconds) / 4


@dataclass(eq=False)
class Child:
    """One link to a child. A device with replicas has several."""

    link: str
    device: str
    remote: bool
    complete: bool = False
    pools: list[Pool] = field(default_factory=list[Pool])
    files: dict[str, None] = field(default_factory=dict[str, None])
    _pools_by_kind: dict[object, Pool] = field(default_factory=dict[object, Pool])

    def update(self, offers: Offers, usages: defaultdict[object, SlotUsage]) -> None:
        """Replaces the offers. Old pools are kept, because they may still have tasks when their offer comes back."""
        self.complete = offers.complete
        self.pools = []
        for offer in offers.offers:
            kind = offer_kind(offer)
            pool = self._pools_by_kind.setdefault(kind, Pool(self, offer, usages[kind]))
            pool.offer = offer
            self.pools.append(pool)

    def note_files(self, documents: list[Document]) -> None:
        """Records the files that a child on another host has. A child on this host shares the node's store."""
        if self.remote:
            if len(self.files) > _FILES_REMEMBERED:
                self.files.clear()
            self.files.update(dict.fromkeys(file.sha256 for file in referenced_files(documents)))
