"""Changes a copy of an office file before LibreOffice loads it, so that the PDF shows what the author saved."""

from pathlib import Path

from ....model.document import Document, Finding
from ....model.function import Work
from ...formats.office.media_types import ODF
from ...formats.office.package import Package
from .calc.sparklines import draw_sparklines_as_columns
from .calc.stored import keep_stored_values_in_package, with_stored_values
from .container import repair_container
from .graphics import check_charts, colour_scatter_points, repair_smartart
from .impress import odp, pptx
from .picture_files import check_ppt_pictures, repair_pictures
from .source import Source
from .writer import repair as writer


def repaired(
    path: Path, package: Package | None, source: Source, document: Document, work: Work
) -> tuple[Path, list[Finding]]:
    """Gives the file that LibreOffice is to load, and the findings of the repairs."""
    if not package:
        path = with_stored_values(path, document.media_type, work.scratch)
        return writer.repaired_file(path, source.rtf, document, work.scratch), list(
            check_ppt_pictures(path, document, work)
        )
    repair_container(package)
    keep_stored_values_in_package(package, work.limits)
    findings = [*draw_sparklines_as_columns(package, document.name)]
    repair_smartart(package)
    colour_scatter_points(package)
    findings += repair_pictures(package, document.name, work)
    writer.repair_package(package, document)
    findings += [*check_charts(package, document.name), *pptx.repair(package, document.name)]
    if document.media_type in (f"{ODF}.presentation", f"{ODF}.graphics"):
        findings += odp.repair(package, document.name)
    return package.saved(work.scratch), findings
