"""Writes jobs as the `<Result>` elements that proto/command.xsd describes."""

from collections.abc import Iterable

from ...model.job import Job
from .xml_writer import XmlWriter, build_xml

NAMESPACE = "urn:oakgall:command:1"


def result_xml(job: Job, namespace: str = "") -> bytes:
    return build_xml(lambda xml: write_result(xml, job, namespace))


def results_xml(jobs: Iterable[Job], namespace: str = "") -> bytes:
    def write(xml: XmlWriter) -> None:
        with xml.parent("Results", {None: namespace} if namespace else None):
            for job in jobs:
                write_result(xml, job)

    return build_xml(write)


def write_result(xml: XmlWriter, job: Job, namespace: str = "") -> None:
    is_truncated = job.file_count > len(job.files) or job.finding_count > len(job.findings)
    counts = {"file_count": str(job.file_count), "finding_count": str(job.finding_count)} if is_truncated else {}
    with xml.parent("Result", {None: namespace} if namespace else None, **counts):
        xml.texts(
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
        for file in job.files:
            xml.leaf(
                "File", name=file.name, media_type=file.media_type, size=file.size, sha256=file.sha256, href=file.href
            )
        for stage in job.stages:
            progress = {"attempts": stage.attempts, "done": stage.done, "tasks": stage.tasks}
            seconds = {"waited": f"{stage.waited:.4f}", "ran": f"{stage.ran:.4f}"}
            xml.leaf("Stage", "", name=stage.name, state=stage.state, device=stage.device, **progress, **seconds)
        for each in job.findings:
            xml.leaf("Finding", each.message, code=each.code, document=each.document, page=each.page, part=each.part)
        if error := job.error:
            with xml.parent("Error"):
                xml.texts(Code=error.code, Message=error.message, Remedy=error.remedy, Blame=error.blame)
                for failed in error.documents:
                    xml.leaf("Failed", failed.message, code=failed.code, document=failed.name)
