"""An e-invoice's XML as a readable invoice, with the original and the documents embedded in it attached."""

from pathlib import Path

from ....model.document import Document, Finding, Value
from ....model.failure import Fault
from ....model.function import Work
from ...formats.declarations import ComposeParams
from ..typeset.received import attach_original, print_invoice
from . import text
from .conversion import Conversion


def write(document: Document, target: Path, params: ComposeParams, work: Work) -> Conversion:
    try:
        pdf, enclosures, findings = print_invoice(document, work, paper=params.paper, encoding=params.encoding)
    except Fault as fault:
        if fault.failure.blame != "input":
            raise
        shown = text.write(document, target, params, work)
        target.write_bytes(attach_original(target.read_bytes(), [], document, work))
        why = f"'{document.name}' cannot be laid out as an invoice, so its XML is printed. {fault.failure.message}"
        return Conversion(
            shown.text, [Finding("invoice-as-source", why), *shown.findings], facts=_facts(parts_shown=True)
        )
    target.write_bytes(attach_original(pdf, enclosures, document, work))
    return Conversion(findings=findings, facts=_facts(parts_shown=not enclosures))


def _facts(parts_shown: bool) -> dict[str, Value]:
    """`parts_shown` lets PDF/A-2b drop the attachments, because the pages say all that they say."""
    return {"parts_shown": parts_shown, "shows_name": True}
