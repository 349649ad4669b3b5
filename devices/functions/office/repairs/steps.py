"""Lists the repairs in the order in which they run. Each one does nothing to a file that it is not meant for."""

from lxml import etree

from ....formats.office.flat_xml import parse_flat_xml
from ....formats.office.markup import OFFICE
from ....formats.office.media_types import DOC, ODF
from ..calc.sparklines import draw_sparklines_as_columns
from ..calc.stored_values import keep_stored_values
from ..impress.odp import repair_odp
from ..impress.pptx import repair_pptx
from ..office_file import OfficeFile
from ..writer import doc, docx, odt
from ..writer.wordml import main_part
from .archive import repair_archive
from .charts import check_charts, colour_scatter_points
from .pictures import check_ppt_pictures, repair_pictures
from .smartart import repair_smartart


def repair_file(file: OfficeFile) -> None:
    repair_archive(file.package)
    keep_stored_values(file)
    draw_sparklines_as_columns(file)
    repair_smartart(file.package)
    colour_scatter_points(file.package)
    repair_pictures(file)
    check_ppt_pictures(file)
    _repair_text_document(file)
    check_charts(file)
    repair_pptx(file)
    repair_odp(file)


def _repair_text_document(file: OfficeFile) -> None:
    if main := main_part(package := file.package):
        docx.repair(package, main)
    elif file.media_type == f"{ODF}.text":
        odt.repair(package)
    elif file.media_type == DOC:
        doc.repair(file)
    elif file.rtf and (content := file.rtf.repaired_content()):
        file.rewrite(content)
    elif file.media_type.endswith("flat-xml") and (root := parse_flat_xml(file.path)) is not None:
        is_odt = root.find(f"{OFFICE}body/{OFFICE}text") is not None
        changed = odt.keep_stored_values(root) if is_odt else docx.keep_stored_values(root)
        if odt.remove_template_name(root) or changed:
            file.rewrite(etree.tostring(root.getroottree(), xml_declaration=True, encoding="UTF-8"))
    if b":template " in package.read("meta.xml"):
        odt.remove_template_name(root := package.xml("meta.xml"))
        package.write("meta.xml", root)
