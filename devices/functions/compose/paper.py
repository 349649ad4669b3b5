"""Puts finished pages, such as an image's, on the paper that the caller asked for."""

from pathlib import Path

import pikepdf

from ....model.paper import PageSetup, Sides, Size


def fit_to_paper(path: Path, setup: PageSetup) -> None:
    """Each page is centred within the margins, and shrunk if it is too large for them."""
    top, right, bottom, left = setup.margins or Sides(0, 0, 0, 0)
    with pikepdf.open(path, allow_overwriting_input=True) as pdf:
        for page in pdf.pages:
            own = pikepdf.Rectangle(page.mediabox)
            paper = setup.size(Size(own.width, own.height))
            room = Size(paper.width - left - right, paper.height - top - bottom)
            scale = min(1, room.width / own.width, room.height / own.height)
            x = left + (room.width - own.width * scale) / 2 - own.llx * scale
            y = bottom + (room.height - own.height * scale) / 2 - own.lly * scale
            matrix = pikepdf.Matrix(scale, 0, 0, scale, x, y)
            clip = f"{own.llx:f} {own.lly:f} {own.width:f} {own.height:f} re W n"
            page.contents_add(b"q %b cm %b\n" % (matrix.encode(), clip.encode()), prepend=True)
            page.contents_add(b"\nQ")
            for link in page.obj.get("/Annots", pikepdf.Array()):
                link.Rect = matrix.transform(pikepdf.Rectangle(pikepdf.Array(link.Rect))).as_array()
            for box in {"/CropBox", "/BleedBox", "/TrimBox", "/ArtBox"} & set(page.obj.keys()):
                del page.obj[box]
            page.mediabox = pikepdf.Array([0, 0, *paper])
        pdf.save(path, deterministic_id=True, fix_metadata_version=False)
