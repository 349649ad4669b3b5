"""Makes attached files conform (6.8). PDF/A-3 may hold any file, and PDF/A-2 only files that are PDF/A-2 too."""

import mimetypes
import re
from collections.abc import Callable

from pikepdf import Array, Name, Object, Stream, String

from .....model.failure import Fault, listed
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
    """Keeps all files, for PDF/A-3. `associated` are those that already belong to an object, such as a formula."""
    pdf = editor.pdf
    belonging = {indirect(pdf, file).objgen for file in linked(associated)}
    unassociated = [file for file in files if indirect(pdf, file).objgen not in belonging]
    for file in files:
        _complete_specification(editor, file)
    if unassociated:
        # A file whose annotation will be removed, such as a video or a file in a hidden note, becomes an attachment.
        notes = (each for page in pdf.pages for each in annotations_on(page.obj) if not is_hidden(each))
        visible = {file.objgen for file in linked(attached_files(pdf) + [note.get("/FS") for note in notes])}
        additions = [file for file in unassociated if file.objgen in visible]
        editor.set(pdf.Root, "/AF", Array(items(pdf.Root.get("/AF")) + additions))
        attach(pdf, [file for file in unassociated if file.objgen not in visible])


def keep_conforming(editor: Editor, files: list[Object], conforms: Callable[[bytes], bool], parts_shown: bool) -> None:
    """Keeps the files that conform, for PDF/A-2. It drops the others if the pages show them, and otherwise fails."""
    others = [file for file in files if not conforms(data_of(embedded_stream(file)))]
    names = listed(list(dict.fromkeys(map(file_name, others))))
    if others and not parts_shown:
        message = f"'{editor.name}' cannot be made PDF/A-2b without losing its attached files: {names}."
        raise Fault("not-conformant", message, "Ask for the format pdfa-3b, which keeps them.")
    for file in others:
        editor.drop(file, ["/EF", "/RF"])
    for file in files:
        if "/EF" in file:
            _complete_names(editor, file)
    if others:
        root = editor.pdf.Root
        kept = {
            key: file for key, file in name_tree(at(root, "/Names", "/EmbeddedFiles")) if at(file, "/EF") is not None
        }
        set_name_tree(editor.pdf, "/EmbeddedFiles", kept)
        editor.drop(root, ["/AF", "/Collection"])
        editor.report("attachments-removed", f"PDF/A-2 holds these files of '{editor.name}' only as pages: {names}.")


def _complete_names(editor: Editor, file: Object) -> None:
    for key in ("/F", "/UF"):
        if not isinstance(file.get(key), String):
            editor.set(file, key, file_name(file))


def _complete_specification(editor: Editor, file: Object) -> None:
    _complete_names(editor, file)
    if not isinstance(file.get("/AFRelationship"), Name):
        editor.set(file, "/AFRelationship", Name.Unspecified)
    for _, stream in dictionary(file.EF).items():
        if isinstance(stream, Stream) and not _MEDIA_TYPE.fullmatch(name_of(stream.get("/Subtype"))):
            guessed = mimetypes.guess_type(file_name(file))[0] or "application/octet-stream"
            editor.set(stream, "/Subtype", Name(f"/{guessed}"))
