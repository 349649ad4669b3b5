"""Writes jobs as the `<Result>` elements that proto/command.xsd describes.

The XML is written one element at a time. A job can have 50,000 files, and their tree would need much more memory.
"""

import io
import re
from collections.abc import Iterable
from typing import Any

from lxml import etree

from ...model.job import Job

NAMESPACE = "urn:oakgall:command:1"

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def result_xml(job: Job, namespace: str = "") -> bytes:
    with etree.xmlfile(output := io.BytesIO(), encoding="utf-8") as xml:
        _write_result(xml, job, namespace)
    return output.getvalue()


def results_xml(jobs: Iterable[Job], namespace: str = "") -> bytes:
    nsmap: Any = {None: namespace} if namespace else None
    with etree.xmlfile(output := io.BytesIO(), encoding="utf-8") as xml, xml.element("Results", nsmap=nsmap):
        for job in jobs:
            _write_result(xml, job)
    return output.getvalue()


def xml_text(text: str) -> str:
    """Replaces the characters that XML does not allow. A file name or an engine's message can contain them."""
    return text if text.isprintable() else _FORBIDDEN.sub("\ufffd", text)


def _write_result(xml: Any, job: Job, namespace: str = "") -> None:
    is_truncated = job.file_count > len(job.files) or job.finding_count > len(job.findings)
    counts = {"file_count": str(job.file_count), "finding_count": str(job.finding_count)} if is_truncated else {}
    with xml.element("Result", counts, {None: namespace} if namespace else None):
        _texts(
            xml,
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
        for file in job.files:  # This loop does without `_leaf`, which would take 60% longer.
            name, kind, href = xml_text(file.name), xml_text(file.media_type), xml_text(file.href)
            with xml.element("File", name=name, media_type=kind, size=str(file.size), sha256=file.sha256, href=href):
                pass
        for stage in job.stages:
            progress = {"attempts": stage.attempts, "done": stage.done, "tasks": stage.tasks}
            seconds = {"waited": f"{stage.waited:.4f}", "ran": f"{stage.ran:.4f}"}
            _leaf(xml, "Stage", "", name=stage.name, state=stage.state, device=stage.device, **progress, **seconds)
        for each in job.findings:
            _leaf(xml, "Finding", each.message, code=each.code, document=each.document, page=each.page, part=each.part)
        if error := job.error:
            with xml.element("Error"):
                _texts(xml, Code=error.code, Message=error.message, Remedy=error.remedy, Blame=error.blame)
                for failed in error.documents:
                    _leaf(xml, "Failed", failed.message, code=failed.code, document=failed.name)


def _leaf(xml: Any, tag: str, text: str, **attributes: object) -> None:
    """Writes an element that has no children. Attributes whose value is None are left out."""
    with xml.element(tag, {name: xml_text(str(value)) for name, value in attributes.items() if value is not None}):
        xml.write(xml_text(text))


def _texts(xml: Any, **by_tag: str | None) -> None:
    """Writes one element for each text that is not None."""
    for tag, text in by_tag.items():
        if text is not None:
            with xml.element(tag):
                xml.write(xml_text(text))
