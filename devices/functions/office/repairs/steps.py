"""Lists the repairs in the order in which they run. Each one does nothing to a file that it is not meant for."""

from ..calc.sparklines import draw_sparklines_as_columns
from ..calc.stored_values import keep_stored_values
from ..impress.odp import repair_odp
from ..impress.pptx import repair_pptx
from ..office_file import OfficeFile
from ..writer.repair import repair_text_document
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
    repair_text_document(file)
    check_charts(file)
    repair_pptx(file)
    repair_odp(file)
