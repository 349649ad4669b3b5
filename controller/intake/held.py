"""What a queue service knows of one object."""

import uuid
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from ...model.failure import Failure
from ..database.records import JobRecord
from .claims import Claim
from .queue_table import Row

_OUTAGES = ("source-down", "source-refused", "disk-full", "disk-error", "database-away", "transfer-failed")
"""Failures that say nothing about the object. Its rows stay, and its job is retried."""


@dataclass
class Held:
    """An object whose rows this service holds. It has one job at a time."""

    stored_key: Any
    waiting: deque[Row] = field(default_factory=deque[Row])
    claim: Claim | None = None
    job: JobRecord | Failure | None = None
    retries: int = 0
    retry_at: float = 0

    @property
    def rows(self) -> list[str]:
        return [*(self.claim.rows if self.claim else ()), *(row.id for row in self.waiting)]

    @property
    def priority(self) -> int:
        """Earlier rows are as urgent as any that waits behind them."""
        return max(each.priority for each in (*self.waiting, self.claim) if each)

    @property
    def to_be_deleted(self) -> bool:
        return bool(self.claim and self.claim.action != "delete" and any(r.action == "delete" for r in self.waiting))

    @property
    def failure(self) -> Failure | None:
        if not isinstance(self.job, JobRecord):
            return self.job
        if self.job.state != "failed" or not (outcome := self.job.outcome):
            return None
        return outcome.failure or next((each.failure for each in outcome.documents if each.failure), None)

    @property
    def resting(self) -> bool:
        return bool(self.failure and self.failure.code in _OUTAGES and not self.to_be_deleted)

    @property
    def over(self) -> bool:
        return (isinstance(self.job, Failure) or bool(self.job and self.job.ended)) and not self.resting

    def begin(self) -> Claim:
        """Make one claim of the oldest rows, as far as they have the same action."""
        first, priority = self.waiting[0], self.priority
        rows: list[str] = []
        while self.waiting and self.waiting[0].action == first.action:
            rows.append(self.waiting.popleft().id)
        self.claim = Claim(f"row-{first.id}-{uuid.uuid4().hex[:12]}", first.key, first.action, priority, tuple(rows))
        return self.claim
