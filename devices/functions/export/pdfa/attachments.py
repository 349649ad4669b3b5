# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""PDF/A-3 holds any file. For PDF/A-2, a file is dropped only if its pages are there."""

import mimetypes
from collections.abc import Iterator

import pikepdf
from pikepdf import Dictionary, Name, NamePath, Object, Stream

from .....model.document import Finding
from .....model.failure import Fault
from .annotations import annotations_on
from .objects import drop, items, keep_only, names


def mend_attachments(pdf: pikepdf.Pdf, name: str, flavour: str, parts_shown: bool) -> Iterator[Finding]:
    files = _gather(pdf)
    drop(pdf.Root, ["/AF"])
    drop(pdf.Root.get(Name.Names, Dictionary()), ["/EmbeddedFiles"])
    listed = ", ".join(list(files)[:10])
    if files and flavour == "3b":
        tree = pikepdf.NameTree.new(pdf)
        for key, file in files.items():
            tree[key] = _specified(pdf, key, file)
        pdf.Root.Names = pdf.Root.get(Name.Names, Dictionary())
        pdf.Root.Names.EmbeddedFiles = tree.obj
    elif files and parts_shown:
        yield Finding("attachments-removed", f"PDF/A-2 holds these files of '{name}' only as pages: {listed}.")
    elif files:
        message = f"'{name}' cannot be made PDF/A-{flavour} without losing its attached files: {listed}."
        raise Fault("not-conformant", message, "Ask for the format pdfa-3b, which keeps them.")


def _gather(pdf: pikepdf.Pdf) -> dict[str, Object]:
    """The files of the document and those pinned to its pages, each once and under a name of its own."""
    tree = pdf.Root.get(NamePath.Names.EmbeddedFiles)
    found = list(pikepdf.NameTree(tree).values()) if tree is not None else []
    found += items(pdf.Root.get(Name.AF)) + [each.get(Name.FS) for page in pdf.pages for each in annotations_on(page)]
    embedded = (file for file in found if isinstance(file, Dictionary) and isinstance(file.get(NamePath.EF.F), Stream))
    files: dict[str, Object] = {}
    for file in {file.EF.F.objgen: file for file in embedded}.values():
        key = str(file.get(Name.UF, file.get(Name.F, ""))) or "attachment"
        files[f"{key} ({len(files) + 1})" if key in files else key] = file
    return files


def _specified(pdf: pikepdf.Pdf, key: str, file: Object) -> Object:
    stream = file.EF.F
    keep_only(stream, names("Length Filter DecodeParms Subtype Params"))
    keep_only(stream.get(Name.Params, Dictionary()), names("Size CreationDate ModDate CheckSum"))
    stream.Type = Name.EmbeddedFile
    if "/" not in str(stream.get(Name.Subtype, ""))[1:]:
        stream.Subtype = Name(f"/{mimetypes.guess_type(key)[0] or 'application/octet-stream'}")
    described = {entry: file[entry] for entry in ("/Desc", "/AFRelationship") if entry in file}
    own_name = str(file.get(Name.UF, key))
    return pdf.make_indirect(
        Dictionary(
            {"/Type": Name.Filespec, "/F": own_name, "/UF": own_name, "/EF": Dictionary(F=stream, UF=stream)}
            | described
        )
    )
