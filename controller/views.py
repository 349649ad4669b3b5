"""A job's record as callers see it."""

import re
from datetime import UTC, datetime
from urllib.parse import quote

from ..model.document import Document
from ..model.job import FailedDocument, Job, JobError, JobFinding, ResultFile, public_id
from ..model.naming import result_names
from .database.records import JobRecord, Outcome


def private_id(text: str) -> int:
    """Zero, which no job has, for a text that is not an id."""
    return int(text, 16) if re.fullmatch(r"[0-9a-f]{14}", text) else 0


def results_of(job: JobRecord) -> dict[str, Document]:
    """The good results, by the names under which they are offered."""
    documents = [each for each in job.outcome.documents if not each.failure] if job.outcome else []
    names = result_names((each.name for each in documents), job.command.filename, public_id(job.id), job.cmd_id or "")
    return dict(zip(names, documents, strict=True))


def view(job: JobRecord) -> Job:
    key, outcome = public_id(job.id), job.outcome
    files: list[ResultFile] = []
    findings: list[JobFinding] = []
    if outcome and outcome.documents:
        for name, each in results_of(job).items():
            href = f"/v1/jobs/{key}/files/{quote(name)}"
            files.append(
                ResultFile(name, each.media_type, each.file.size, each.file.sha256, href, each.facts, each.origin)
            )
        findings = [JobFinding(f.code, f.message, each.name) for each in outcome.documents for f in each.findings]
    return Job(
        key,
        job.cmd_id,
        job.flow,
        job.state,
        job.waiting_for or ("its turn" if job.state == "queued" else None),
        files,
        job.stages,
        findings,
        _error(outcome) if outcome and job.state == "failed" else None,
        job.project,
        job.requester,
        job.command.priority,
        datetime.fromtimestamp(job.id / 1e6, UTC),
        datetime.fromtimestamp(job.ended, UTC) if job.ended else None,
        datetime.fromtimestamp(job.expires, UTC) if job.expires else None,
    )


def _error(outcome: Outcome) -> JobError:
    failed = [(each, each.failure) for each in outcome.documents if each.failure]
    failures = [outcome.failure] if outcome.failure else [failure for _, failure in failed]
    first, message = failures[0], failures[0].message
    if failed and failed[0][0].name not in message:
        message = f"'{failed[0][0].name}': {message}"
    if len(failed) > 1:
        message = f"{len(failed)} documents failed. The first: {message}"
    blame = "input" if all(failure.blame == "input" for failure in failures) else "system"
    documents = [FailedDocument(each.name, each.origin, failure.code, failure.message) for each, failure in failed]
    return JobError(first.code, message, first.remedy, blame, documents)
