# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""The two things for which WeasyPrint has no public API. Its version has an upper bound because of this file."""

from typing import Any

from PIL import Image
from weasyprint import images
from weasyprint.formatting_structure.boxes import ReplacedBox, TableBox, TextBox


def overflow_ratio(rendered: Any) -> float:
    """Returns how many times wider than its page the widest content is, or 1 if all content fits."""
    ratios = [1.0]
    for page in (page._page_box for page in rendered.pages):
        shown = (box for box in page.descendants() if isinstance(box, (TextBox, ReplacedBox, TableBox)))
        edge = max((box.border_box_x() + box.border_width() for box in shown), default=0)
        if edge > page.margin_width() - page.margin_right / 2:
            ratios.append((edge - page.margin_left) / page.width)
    return max(ratios)


def _rotate_and_keep_transparency(image: Image.Image, orientation: object) -> Image.Image:
    """WeasyPrint does not see the transparency of a PNG with a palette, and would give every emoji a background.

    An emoji's image comes from its font, so there is no earlier place to convert it.
    """
    if image.mode == "P" and image.has_transparency_data:
        image = image.convert("RGBA")
    return _rotate(image, orientation)


_rotate, images.rotate_pillow_image = images.rotate_pillow_image, _rotate_and_keep_transparency
