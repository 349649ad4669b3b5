"""Renders the pages of a PDF as images."""

from typing import Annotated, Literal

from msgspec import Meta

from ....model.function import Function, Operation, Params
from ...formats.declarations import PDF, PDF_FACTS, Pages, survey


class RenderParams(Params, frozen=True):
    format: Annotated[Literal["jpeg", "png", "webp"], Meta(description="The format of the images.")] = "jpeg"
    dpi: Annotated[float, Meta(ge=1, le=2400, description="The resolution, in pixels per inch.")] = 150
    width: Annotated[int, Meta(ge=0, le=60_000, description="The width in pixels. It overrides dpi.")] = 0
    quality: Annotated[int, Meta(ge=1, le=100, description="The quality of JPEG and WebP images.")] = 85
    keep: Annotated[bool, Meta(description="Also return the PDF, before its images.")] = False


class PreviewParams(RenderParams, frozen=True):
    pages: Pages = ""


_FACTS = {"media_type": "", "page": 0, "pixels_across": 0, "pixels_down": 0}

FUNCTION = Function(
    "render",
    (
        Operation("render", f"{__name__}.pages:render", RenderParams, (PDF,), _FACTS),
        Operation("preview", f"{__name__}.pages:preview", PreviewParams, gives=PDF_FACTS | _FACTS),
    ),
    survey=lambda settings: survey("pymupdf", "pillow"),
)
