# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Removes what PDF/A forbids or programs keep for themselves, and adds what it requires. No page looks different."""

from collections.abc import Iterator

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Stream

from .....model.document import Finding
from .colour import Colours
from .fonts import mend_font
from .objects import containers, drop, entries, items, keep_only, names

_TRAILER = names("Root Info ID Size")
_CATALOG = names(
    "Type Pages Metadata OutputIntents Lang MarkInfo StructTreeRoot PageMode PageLayout ViewerPreferences Outlines "
    "PageLabels Names Dests AF OCProperties"
)
_STREAM = "Type Subtype Length Filter DecodeParms OC StructParent "
_KEPT = {
    "/Pages": names("Type Kids Count Parent Resources MediaBox CropBox Rotate"),
    "/Page": names(
        "Type Parent Contents Resources MediaBox CropBox BleedBox TrimBox ArtBox Rotate Annots Group UserUnit "
        "StructParents"
    ),
    "/Image": names(_STREAM + "Width Height ColorSpace BitsPerComponent ImageMask Mask Decode Matte SMask SMaskInData"),
    "/Form": names(_STREAM + "BBox Matrix Resources Group StructParents"),
}
_GRAPHICS_STATE = names("Type LW LC LJ ML D RI BM SMask CA ca AIS TK OP op OPM SA FL SM Font")
_RESOURCES = names("Font XObject ExtGState ColorSpace Pattern Shading Properties")
_PRINT_BOXES = names("BleedBox TrimBox ArtBox")
_EVERYWHERE = names("Metadata PieceInfo AA SE")
_HARMLESS_ACTIONS = names("GoTo GoToR URI")
_PAGE_TURNS = names("NextPage PrevPage FirstPage LastPage")


def mend(pdf: pikepdf.Pdf, name: str) -> Iterator[Finding]:
    has_actions = Name.AA in pdf.Root or pdf.Root.get(pikepdf.NamePath.Names.JavaScript) is not None
    _mend_catalog(pdf)
    _mend_layers(pdf)
    colours = Colours(pdf)
    substituted: set[str] = set()
    for found in containers(pdf):
        colours.mend(found)
        if isinstance(found, Array) or found.objgen == pdf.Root.objgen:
            continue
        _drop_unknown_keys(found)
        if found.get(Name.Type) == Name.Font:
            substituted.update(mend_font(pdf, found))
        is_link_or_bookmark = Name.Rect in found or Name.Title in found
        if is_link_or_bookmark and _is_forbidden(found.get(Name.A)):
            del found.A
            has_actions = True
    if has_actions:
        yield Finding("actions-removed", f"PDF/A allows no scripts or commands, so those in '{name}' are gone.")
    if substituted:
        listed = ", ".join(sorted(substituted))
        yield Finding("font-substituted", f"'{name}' did not embed these fonts, and others stand in: {listed}.")


def _mend_catalog(pdf: pikepdf.Pdf) -> None:
    keep_only(pdf.trailer, _TRAILER)
    described = {key: value for key, value in entries(pdf.trailer.get(Name.Info)) if isinstance(value, pikepdf.String)}
    pdf.trailer.Info = pdf.make_indirect(Dictionary(described))
    keep_only(pdf.Root, _CATALOG)
    # Which side panel opens first is no content, and the validator knows neither that of layers nor that of files.
    if pdf.Root.get(Name.PageMode) in (Name.UseAttachments, Name.UseOC):
        del pdf.Root.PageMode
    if Name.Names in pdf.Root:
        keep_only(pdf.Root.Names, names("Dests EmbeddedFiles"))


def _drop_unknown_keys(found: Object) -> None:
    if Name.Type in found or isinstance(found, Stream) or Name.Title in found:
        drop(found, _EVERYWHERE)
    kind = found.get(Name.Subtype if isinstance(found, Stream) else Name.Type)
    if isinstance(kind, Name) and (kept := _KEPT.get(str(kind))):
        keep_only(found, kept)
    if kind == Name.Page:
        drop(found, [box for box in _PRINT_BOXES if box in found and _is_degenerate(found[box])])
    if isinstance(resources := found.get(Name.Resources), Dictionary):
        keep_only(resources, _RESOURCES)
    for _, state in entries(found.get(Name.ExtGState)):
        keep_only(state, _GRAPHICS_STATE)


def _is_degenerate(box: Object) -> bool:
    if len(corners := [float(each) for each in items(box)]) != 4:
        return True
    return min(abs(corners[2] - corners[0]), abs(corners[3] - corners[1])) < 3


def _is_forbidden(action: Object | None) -> bool:
    if not isinstance(action, Dictionary):
        return False
    turns_page = action.get(Name.S) == Name.Named and str(action.get(Name.N)) in _PAGE_TURNS
    return Name.Next in action or not (turns_page or str(action.get(Name.S)) in _HARMLESS_ACTIONS)


def _mend_layers(pdf: pikepdf.Pdf) -> None:
    """One named configuration that lists every layer and switches none by itself (ISO 19005-2, 6.9)."""
    if not isinstance(layers := pdf.Root.get(Name.OCProperties), Dictionary):
        return
    default = layers.get(Name.D, Dictionary())
    keep_only(default, names("BaseState ON OFF Locked RBGroups"))
    groups = [group for group in items(layers.get(Name.OCGs)) if isinstance(group, Dictionary)]
    default.Name, default.Order = "Default", Array(groups)
    pdf.Root.OCProperties = Dictionary(OCGs=Array(groups), D=default)
