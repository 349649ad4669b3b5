"""An object whose rows a queue service has claimed. It has one job at a time, for its oldest rows."""

import uuid
from dataclasses import dataclass, field
from itertools import takewhile

from ....model.failure import Failure
from ...database.records import JobRecord
from .claims import Claim
from .queue_table import Row

_OUTAGES = ("source-down", "source-refused", "disk-full", "disk-error", "database-away", "transfer-failed")
"""Failures that say nothing about the object. Its rows stay, and its job is retried."""


@dataclass
class ClaimedObject:
    rows: list[Row] = field(default_factory=list[Row])
    """Oldest first."""
    claim: Claim | None = None
    job: JobRecord | None = None
    refusal: Failure | None = None
    """Why its rows have failed without a job, or apart from it."""
    retries: int = 0
    retry_at: float = 0
    """When its job is retried, after an outage."""

    @property
    def key(self) -> str:
        return self.rows[0].key

    @property
    def current_rows(self) -> list[Row]:
        """Those of the claim, or all if the object has failed before it had one."""
        ids = set(self.claim.rows if self.claim else (row.id for row in self.rows))
        return [row for row in self.rows if row.id in ids]

    @property
    def later_rows(self) -> list[Row]:
        ids = {row.id for row in self.current_rows}
        return [row for row in self.rows if row.id not in ids]

    @property
    def priority(self) -> int:
        """Earlier rows are as urgent as any that waits behind them."""
        return max(row.priority for row in self.rows)

    @property
    def delete_follows(self) -> bool:
        return bool(self.claim and self.claim.action != "delete" and any(row.action == "delete" for row in self.rows))

    @property
    def failure(self) -> Failure | None:
        if self.refusal or not (self.job and self.job.state == "failed" and (outcome := self.job.outcome)):
            return self.refusal
        return outcome.failure or next((each.failure for each in outcome.documents if each.failure), None)

    @property
    def outage(self) -> Failure | None:
        """The job's failure, if the job is to be retried."""
        failure = self.failure
        return failure if failure and failure.code in _OUTAGES and not self.delete_follows else None

    @property
    def is_finished(self) -> bool:
        return bool(self.refusal or (self.job and self.job.ended and not self.outage))

    def begin_claim(self) -> Claim:
        """Make one claim of the oldest rows, as far as they have the same action."""
        first = self.rows[0]
        alike = takewhile(lambda row: row.action == first.action, self.rows)
        cmd_id = f"row-{first.id}-{uuid.uuid4().hex[:12]}"
        self.claim = Claim(cmd_id, first.key, first.action, self.priority, rows=tuple(row.id for row in alike))
        return self.claim
