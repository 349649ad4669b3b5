"""Jobs as `<Result>` XML, as proto/command.xsd describes it."""

import re
from collections.abc import Iterable
from html import escape

from ...model.job import Job, JobFinding

NAMESPACE = "urn:oakgall:command:1"

# Characters that XML cannot hold, though a file name or an engine's message can.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def result_xml(job: Job, namespace: str = "") -> str:
    attributes = f' xmlns="{namespace}"' if namespace else ""
    if job.file_count > len(job.files) or job.finding_count > len(job.findings):
        attributes += f' file_count="{job.file_count}" finding_count="{job.finding_count}"'
    parts = [f"<Result{attributes}>"]
    parts.append(
        elements(
            Id=job.id,
            CmdId=job.cmd_id,
            Flow=job.flow,
            State=job.state,
            WaitingFor=job.waiting_for,
            Project=job.project,
            Requester=job.requester,
            Priority=str(job.priority),
            Created=job.created.isoformat(),
            Ended=job.ended.isoformat() if job.ended else None,
            Expires=job.expires.isoformat() if job.expires else None,
        )
    )
    parts += (
        f'<File name="{escape(file.name)}" media_type="{escape(file.media_type)}" size="{file.size}"'
        f' sha256="{file.sha256}" href="{escape(file.href)}"/>'
        for file in job.files
    )
    parts += (
        f'<Stage name="{escape(stage.name)}" state="{stage.state}" device="{escape(stage.device)}"'
        f' attempts="{stage.attempts}" done="{stage.done}" tasks="{stage.tasks}"'
        f' waited="{stage.waited:.4f}" ran="{stage.ran:.4f}"/>'
        for stage in job.stages
    )
    parts += (_remark("Finding", each.code, each.document, each.message, _place(each)) for each in job.findings)
    if error := job.error:
        parts += "<Error>", elements(Code=error.code, Message=error.message, Remedy=error.remedy, Blame=error.blame)
        parts += (*(_remark("Failed", each.code, each.name, each.message) for each in error.documents), "</Error>")
    return "".join(_FORBIDDEN.sub("\ufffd", part) for part in (*parts, "</Result>"))


def results_xml(jobs: Iterable[Job], namespace: str = "") -> str:
    opening = f'<Results xmlns="{namespace}">' if namespace else "<Results>"
    return f"{opening}{''.join(map(result_xml, jobs))}</Results>"


def elements(**texts: str | None) -> str:
    xml = "".join(f"<{name}>{escape(text)}</{name}>" for name, text in texts.items() if text is not None)
    return _FORBIDDEN.sub("\ufffd", xml)


def _remark(tag: str, code: str, document: str, message: str, attributes: str = "") -> str:
    return f'<{tag} code="{escape(code)}" document="{escape(document)}"{attributes}>{escape(message)}</{tag}>'


def _place(finding: JobFinding) -> str:
    page = f' page="{finding.page}"' if finding.page else ""
    return page + (f' part="{escape(finding.part)}"' if finding.part else "")
