import pytest

from tests.samples.files import codes, converted, needs_office, opened
from tests.samples.workbooks import row, sheet, xlsx

pytestmark = needs_office

MICROSOFT = "http://schemas.microsoft.com/office"


@pytest.mark.parametrize(("kind", "is_line"), [("", True), ('type="line"', True), ('type="column"', False)])
def test_every_sparkline_is_drawn(workbench, kind, is_line):
    sparkline = f"""<extLst><ext uri="{{05C60535-1F16-4fd2-B633-F4F36F0B64E0}}">
        <x14:sparklineGroups xmlns:x14="{MICROSOFT}/spreadsheetml/2009/9/main" xmlns:xm="{MICROSOFT}/excel/2006/main">
        <x14:sparklineGroup displayEmptyCellsAs="gap" {kind}><x14:colorSeries rgb="FFFF0000"/><x14:sparklines>
        <x14:sparkline><xm:f>S1!A1:C1</xm:f><xm:sqref>D1</xm:sqref></x14:sparkline>
        </x14:sparklines></x14:sparklineGroup></x14:sparklineGroups></ext></extLst>"""
    result = converted(workbench, "a.xlsx", xlsx(sheet(row(1, 5, 3), after=sparkline)))
    assert (1, 0, 0) in [drawing["fill"] for drawing in opened(workbench, result)[0].get_drawings()]
    assert codes(result) == ["object-not-drawn"] * is_line
