"""Converts a job's database record to the `Job` that callers see."""

import re
from datetime import UTC, datetime
from urllib.parse import quote

from msgspec.structs import replace

from ...model.document import Document
from ...model.job import FailedDocument, Job, JobError, JobFinding, ResultFile, public_id
from ...model.naming import name_results
from ..database.records import JobOutcome, JobRecord, OutcomeSummary
from .offload import size_of

_MAX_LISTED = 100
"""How many of a job's files, findings and failed documents a list of jobs shows."""


def parse_job_id(text: str) -> int:
    """Returns the number that a public id stands for. An invalid id gives zero, which no job has."""
    return int(text, 16) if re.fullmatch(r"[0-9a-f]{14}", text) else 0


def named_results(job: JobRecord) -> dict[str, Document]:
    """Returns the successful results, by the names under which callers can download them."""
    if not (job.outcome and job.outcome.documents):
        return {}
    # A result that could not be delivered has a number, and its name stays reserved for a retry.
    documents = [each for each in job.outcome.documents if each.number or not each.failure]
    named = name_results(documents, job.command.filename, public_id(job.id), job.cmd_id or "")
    return {name: document for name, document in named.items() if not document.failure}


def job_view(job: JobRecord, base: str = "") -> Job:
    """Builds the caller's view of a job. `base` is put before each link: a path prefix, or the public URL."""
    outcome = job.outcome or JobOutcome()
    shown = outcome.summary if outcome.summary and not outcome.documents else _summary(job, outcome)
    return Job(
        id=public_id(job.id),
        cmd_id=job.cmd_id,
        flow=job.flow,
        state=job.state,
        waiting_for=job.waiting_for or ("its turn" if job.state == "queued" else None),
        files=[replace(file, href=base + file.href) for file in shown.files] if base else shown.files,
        stages=job.stages,
        findings=shown.findings,
        error=shown.error,
        project=job.project,
        requester=job.requester,
        priority=job.command.priority,
        created=datetime.fromtimestamp(job.id / 1e6, UTC),
        ended=datetime.fromtimestamp(job.ended, UTC) if job.ended else None,
        expires=datetime.fromtimestamp(job.expires, UTC) if job.expires else None,
        file_count=shown.file_count,
        finding_count=shown.finding_count,
    )


def short_summary(job: JobRecord) -> OutcomeSummary | None:
    """Returns what a list of jobs shows instead of a large outcome, or None if the outcome is small enough."""
    if not ((outcome := job.outcome) and outcome.documents) or size_of(outcome.documents) <= _MAX_LISTED:
        return None
    whole = _summary(job, outcome)
    error = whole.error and replace(whole.error, documents=whole.error.documents[:_MAX_LISTED])
    return replace(whole, files=whole.files[:_MAX_LISTED], findings=whole.findings[:_MAX_LISTED], error=error)


def result_file(job: str, name: str, document: Document, base: str = "") -> ResultFile:
    return ResultFile(
        name=name,
        media_type=document.media_type,
        size=document.file.size,
        sha256=document.file.sha256,
        href=f"{base}/v1/jobs/{job}/files/{quote(name)}",
        facts=document.facts,
        origin=document.origin,
        document=document.name,
    )


def _summary(job: JobRecord, outcome: JobOutcome) -> OutcomeSummary:
    if not outcome.documents:
        return OutcomeSummary([], [], _error(outcome) if outcome.failure else None, 0, 0)
    key = public_id(job.id)
    files = [result_file(key, name, document) for name, document in named_results(job).items()]
    findings = [
        JobFinding(finding.code, finding.message, document.name, finding.page or None, finding.part or None)
        for document in outcome.documents
        for finding in document.findings
    ]
    error = _error(outcome) if job.state == "failed" else None
    return OutcomeSummary(files, findings, error, len(files), len(findings))


def _error(outcome: JobOutcome) -> JobError:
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
