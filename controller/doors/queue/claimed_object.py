"""An object whose rows a queue service has claimed. It has one job at a time, for its oldest rows."""

import uuid
from dataclasses import dataclass, field
from itertools import takewhile

from ....model.failure import Failure
from ...database.records import JobRecord
from .claims import Claim
from .queue_table import QueueRow

_OUTAGES = ("source-down", "source-refused", "disk-full", "disk-error", "database-away", "transfer-failed")
"""The codes of failures that are not the object's fault. Its rows stay in the table, and its job is retried."""


@dataclass
class ClaimedObject:
    rows: list[QueueRow] = field(default_factory=list[QueueRow])
    """The claimed rows, oldest first."""
    claim: Claim | None = None
    job: JobRecord | None = None
    error: Failure | None = None
    """A failure outside the job, such as a command that was rejected."""
    retries: int = 0
    retry_at: float = 0
    """The time at which its job is retried after an outage."""

    @property
    def key(self) -> str:
        return self.rows[0].key

    @property
    def current_rows(self) -> list[QueueRow]:
        """The rows of the claim, or all rows if the object failed before it had a claim."""
        ids = set(self.claim.rows if self.claim else (row.id for row in self.rows))
        return [row for row in self.rows if row.id in ids]

    @property
    def later_rows(self) -> list[QueueRow]:
        ids = {row.id for row in self.current_rows}
        return [row for row in self.rows if row.id not in ids]

    @property
    def priority(self) -> int:
        """The highest priority of its rows, because an urgent row has to wait for the rows before it."""
        return max(row.priority for row in self.rows)

    @property
    def delete_follows(self) -> bool:
        return bool(self.claim and self.claim.action != "delete" and any(row.action == "delete" for row in self.rows))

    @property
    def failure(self) -> Failure | None:
        if self.error or not (self.job and self.job.state == "failed" and (outcome := self.job.outcome)):
            return self.error
        return outcome.failure or next((each.failure for each in outcome.documents if each.failure), None)

    @property
    def outage(self) -> Failure | None:
        """The job's failure, if the job is to be retried."""
        failure = self.failure
        return failure if failure and failure.code in _OUTAGES and not self.delete_follows else None

    @property
    def is_finished(self) -> bool:
        return bool(self.error or (self.job and self.job.ended and not self.outage))

    def begin_claim(self) -> Claim:
        """Makes a claim of the oldest row and the rows directly after it that have the same action."""
        first = self.rows[0]
        alike = takewhile(lambda row: row.action == first.action, self.rows)
        cmd_id = f"row-{first.id}-{uuid.uuid4().hex[:12]}"
        self.claim = Claim(cmd_id, first.key, first.action, self.priority, rows=tuple(row.id for row in alike))
        return self.claim
