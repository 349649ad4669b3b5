"""Applies the caller's paper and `fit` to a sheet's page style, and computes the space that a page has for cells."""

import math
from functools import cached_property
from typing import Any

from .....model.paper import PageSetup, Size
from .. import Fit
from ..uno_objects import POINT
from .sheet import Sheet

_MIN_SCALE = 10
_OTHER_STYLE = "Oakgall"


class PageStyle:
    """A page style, which several sheets may share. Lengths are in hundredths of a millimetre."""

    def __init__(self, sheet: Sheet) -> None:
        self._model, self._sheet = sheet.model, sheet

    @cached_property
    def style(self) -> Any:
        return self._styles.getByName(self._sheet.api.getPropertyValue("PageStyle"))

    @cached_property
    def _styles(self) -> Any:
        return self._model.getStyleFamilies().getByName("PageStyles")

    def headers_and_footers(self) -> list[str]:
        """Returns those of `Header` and `Footer` that are switched on."""
        return [part for part in ("Header", "Footer") if self._get(f"{part}IsOn")]

    def set_up(self, setup: PageSetup, fit: Fit) -> None:
        if setup != PageSetup():
            width, height = setup.size(Size(self._get("Width") / POINT, self._get("Height") / POINT))
            self._set(IsLandscape=width > height, Width=round(width * POINT), Height=round(height * POINT))
        if setup.margins:
            top, right, bottom, left = (round(side * POINT) for side in setup.margins)
            self._set(TopMargin=top, RightMargin=right, BottomMargin=bottom, LeftMargin=left)
        if fit != "auto":
            self._set(ScaleToPagesX=1, ScaleToPagesY=int(fit == "page"))
            # LibreOffice would start a new page at each of the author's breaks regardless.
            if fit == "page":
                self._sheet.api.removeAllManualPageBreaks()
            for column in self.manual_breaks():
                self._sheet.api.getColumns().getByIndex(column).setPropertyValue("IsStartOfNewPage", False)

    @property
    def is_one_page_wide(self) -> bool:
        """Whether the sheet is scaled so that all its columns fit."""
        return self._get("ScaleToPagesX") == 1 or self._get("ScaleToPages") == 1

    def room(self, content_width: float) -> Size:
        """Returns how much of a sheet of this width fits on a page, measured before it is scaled."""
        width = self._get("Width") - self._get("LeftMargin") - self._get("RightMargin")
        height = self._get("Height") - self._get("TopMargin") - self._get("BottomMargin")
        height -= sum(self._get(f"{part}Height") for part in self.headers_and_footers())
        if pages_across := self._get("ScaleToPagesX") or self._get("ScaleToPages"):
            scale = min(1, pages_across * width / max(content_width, 1))
        else:
            scale = 1 if self._get("ScaleToPagesY") else (self._get("PageScale") or 100) / 100
        scale = max(scale, _MIN_SCALE / 100)
        return Size(max(width, 1000) / scale, max(height, 1000) / scale)

    def scale_down(self, factor: float) -> None:
        if not any(map(self._get, ("ScaleToPages", "ScaleToPagesX", "ScaleToPagesY"))):
            self._set(PageScale=max(math.floor((self._get("PageScale") or 100) * factor), _MIN_SCALE))

    def remeasure_texts(self) -> None:
        """Changes the scale and back, so that LibreOffice adds no blank pages for texts that no longer overflow."""
        if not self._styles.hasByName(_OTHER_STYLE):
            self._styles.insertByName(_OTHER_STYLE, self._model.createInstance("com.sun.star.style.PageStyle"))
        self._styles.getByName(_OTHER_STYLE).setPropertyValue("PageScale", 99 if self._get("PageScale") == 100 else 100)
        for name in _OTHER_STYLE, self._sheet.api.getPropertyValue("PageStyle"):
            self._sheet.api.setPropertyValue("PageStyle", name)

    def manual_breaks(self) -> set[int]:
        """Returns the columns at which the author starts a new page."""
        return {each.Position for each in self._sheet.api.getColumnPageBreaks() if each.ManualBreak}

    def _get(self, name: str) -> int:
        return self.style.getPropertyValue(name)

    def _set(self, **properties: int) -> None:
        for name, value in properties.items():
            self.style.setPropertyValue(name, value)
