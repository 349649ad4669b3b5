"""Puts finished pages, such as those of an image, on the paper that the caller asked for."""

from pathlib import Path

import pikepdf

from ....model.paper import PageSetup, Sides, Size


def fit_to_paper(path: Path, setup: PageSetup) -> None:
    """Centres each page within the margins, and shrinks it if it is too large for them."""
    top, right, bottom, left = setup.margins or Sides(0, 0, 0, 0)
    with pikepdf.open(path, allow_overwriting_input=True) as pdf:
        for page in pdf.pages:
            original = pikepdf.Rectangle(page.mediabox)
            paper = setup.size(Size(original.width, original.height))
            area = Size(paper.width - left - right, paper.height - top - bottom)
            scale = min(1, area.width / original.width, area.height / original.height)
            x = left + (area.width - original.width * scale) / 2 - original.llx * scale
            y = bottom + (area.height - original.height * scale) / 2 - original.lly * scale
            matrix = pikepdf.Matrix(scale, 0, 0, scale, x, y)
            clip = f"{original.llx:f} {original.lly:f} {original.width:f} {original.height:f} re W n"
            page.contents_add(b"q %b cm %b\n" % (matrix.encode(), clip.encode()), prepend=True)
            page.contents_add(b"\nQ")
            for link in page.obj.get("/Annots", pikepdf.Array()):
                link.Rect = matrix.transform(pikepdf.Rectangle(pikepdf.Array(link.Rect))).as_array()
            for box in {"/CropBox", "/BleedBox", "/TrimBox", "/ArtBox"} & set(page.obj.keys()):
                del page.obj[box]
            page.mediabox = pikepdf.Array([0, 0, *paper])
        pdf.save(path, deterministic_id=True, fix_metadata_version=False)
