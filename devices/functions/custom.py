"""Runs an administrator's own Python function as a stage of its own: `call` in a flow."""

from ...model.document import Document
from ...model.function import Function, Operation, Params, Work


def carry(document: Document, params: Params, work: Work) -> Document:
    """The function is hooked after this, as it could be after any operation."""
    return document


FUNCTION = Function("custom", (Operation("call", f"{__name__}:carry", pure=False),), runs_user_code=True)
