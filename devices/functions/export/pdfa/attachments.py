# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
"""Attached files (6.8). PDF/A-3 holds any file. PDF/A-2 holds only files that are PDF/A-2 themselves."""

import mimetypes
import re
from collections.abc import Callable

from pikepdf import Array, Name, Object, Stream, String

from .....model.failure import Fault
from ....formats.pdf.attachments import attach, attached_files, embedded_stream, file_name
from ....formats.pdf.objects import (
    annotations_on,
    at,
    data_of,
    dictionary,
    indirect,
    items,
    linked,
    name_of,
    name_tree,
    set_name_tree,
)
from .annotations import is_hidden
from .editor import Editor

_MEDIA_TYPE = re.compile(r"/[-\w+.]+/[-\w+.]+", re.ASCII)


def keep_all(editor: Editor, files: list[Object], associated: list[Object]) -> None:
    """`associated` are those that already belong to some part of the document, such as a formula's MathML."""
    pdf = editor.pdf
    belonging = {indirect(pdf, file).objgen for file in linked(associated)}
    unassociated = [file for file in files if indirect(pdf, file).objgen not in belonging]
    for file in files:
        _describe(editor, file)
    if unassociated:
        # A file that is about to lose its place, such as a video or one on a hidden note, joins the attachments.
        notes = (each for page in pdf.pages for each in annotations_on(page.obj) if not is_hidden(each))
        listed = {file.objgen for file in linked(attached_files(pdf) + [note.get("/FS") for note in notes])}
        editor.set(
            pdf.Root,
            "/AF",
            Array(items(pdf.Root.get("/AF")) + [file for file in unassociated if file.objgen in listed]),
        )
        attach(pdf, [file for file in unassociated if file.objgen not in listed])


def keep_conforming(editor: Editor, files: list[Object], conforms: Callable[[bytes], bool], parts_shown: bool) -> None:
    """The other files are dropped if the PDF has their pages. If it does not, it is refused."""
    others = [file for file in files if not conforms(data_of(embedded_stream(file)))]
    listed = ", ".join(list(dict.fromkeys(map(file_name, others)))[:10])
    if others and not parts_shown:
        message = f"'{editor.name}' cannot be made PDF/A-2b without losing its attached files: {listed}."
        raise Fault("not-conformant", message, "Ask for the format pdfa-3b, which keeps them.")
    for file in others:
        editor.drop(file, ["/EF", "/RF"])
    for file in files:
        if "/EF" in file:
            _name(editor, file)
    if others:
        root = editor.pdf.Root
        kept = {
            key: file for key, file in name_tree(at(root, "/Names", "/EmbeddedFiles")) if at(file, "/EF") is not None
        }
        set_name_tree(editor.pdf, "/EmbeddedFiles", kept)
        editor.drop(root, ["/AF", "/Collection"])
        editor.report("attachments-removed", f"PDF/A-2 holds these files of '{editor.name}' only as pages: {listed}.")


def _name(editor: Editor, file: Object) -> None:
    for key in ("/F", "/UF"):
        if not isinstance(file.get(key), String):
            editor.set(file, key, file_name(file))


def _describe(editor: Editor, file: Object) -> None:
    _name(editor, file)
    if not isinstance(file.get("/AFRelationship"), Name):
        editor.set(file, "/AFRelationship", Name.Unspecified)
    for _, stream in dictionary(file.EF).items():
        if isinstance(stream, Stream) and not _MEDIA_TYPE.fullmatch(name_of(stream.get("/Subtype"))):
            guessed = mimetypes.guess_type(file_name(file))[0] or "application/octet-stream"
            editor.set(stream, "/Subtype", Name(f"/{guessed}"))
