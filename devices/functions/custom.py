"""The function behind `call`, the stage that runs an administrator's own Python function."""

from ...model.document import Document
from ...model.function import Function, Operation, Params, Work


def unchanged(document: Document, params: Params, work: Work) -> Document:
    """Does nothing. The administrator's function runs as this operation's `after` hook."""
    return document


FUNCTION = Function("custom", (Operation("call", f"{__name__}:unchanged", pure=False),), runs_user_code=True)
