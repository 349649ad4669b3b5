# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Hands objects from pikepdf to MuPDF, which can interpret fonts, colour spaces and images."""

import io
from collections.abc import Generator, Sequence
from contextlib import contextmanager

import pikepdf
import pymupdf
from pikepdf import Object
from pymupdf import mupdf

pymupdf.TOOLS.mupdf_display_errors(False)


@contextmanager
def in_mupdf(pdf: pikepdf.Pdf, objects: Sequence[Object]) -> Generator[list[mupdf.PdfObj]]:
    """Yields MuPDF's copies of these objects, with all that they refer to. They are valid until the block ends."""
    with pikepdf.new() as carrier:
        carrier.Root.Objects = carrier.copy_foreign(pdf.make_indirect(pikepdf.Array(objects)))
        carrier.save(saved := io.BytesIO(), compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    with pymupdf.open("pdf", saved.getvalue()) as copy:
        array = mupdf.pdf_trailer(mupdf.pdf_specifics(copy.this)).pdf_dict_getp("Root/Objects")
        yield [array.pdf_array_get(index) for index in range(len(objects))]


def as_rgb(pdf: pikepdf.Pdf, space: Object, colour: Sequence[float]) -> list[float] | None:
    """Returns a colour as a screen shows it, or None if its colour space is damaged."""
    values = mupdf.new_floats(mupdf.FZ_MAX_COLORS)
    for index in range(mupdf.FZ_MAX_COLORS):
        mupdf.floats_setitem(values, index, colour[index] if index < len(colour) else 0)
    with in_mupdf(pdf, [space]) as (copy,):
        try:
            source, rgb = mupdf.pdf_load_colorspace(copy), mupdf.FzColorspace(mupdf.FzColorspace.Fixed_RGB)
            converted = mupdf.fz_convert_color(source, values, rgb, mupdf.FzColorspace(), mupdf.FzColorParams())
        except mupdf.FzErrorBase:
            return None
        finally:
            mupdf.delete_floats(values)
    return [round(each, 4) for each in converted[:3]]
