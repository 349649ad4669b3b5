"""Turns the inputs of a command into the documents and the assets of its job."""

from ...model.command import Input
from ...model.document import Blob, Document, Value
from ...model.failure import Fault
from ...model.naming import shortened
from ...topology.checks import require_granted
from ...topology.tree import Topology

_LONGEST_KEY = 4096


def read_documents(inputs: list[Input], cmd_id: str | None, project: str, topology: Topology) -> list[Document]:
    documents: list[Document] = []
    for number, each in enumerate((each for each in inputs if not each.asset), 1):
        facts: dict[str, Value] = {}
        if each.source or each.key:
            require_granted("source", each.source, topology.declared.sources, project)
            if not each.key:
                raise Fault("bad-command", f"The input from '{each.source}' has no key.", "Add 'key'.")
            if len(each.key) > _LONGEST_KEY:
                raise Fault("bad-key", f"A key may have at most {_LONGEST_KEY:,} characters.", "Check the key.")
            facts = {"source": each.source, "key": each.key}
        base_name = (each.name or each.key).replace("\\", "/").rstrip("/").rpartition("/")[2]
        name = shortened(base_name) if base_name not in ("", ".") else f"{cmd_id or 'content'}.xml"
        if not each.source:
            topology.declared.limits.enforce("file_bytes", each.file.size, f"'{name}'")
        documents.append(Document((str(number),), name, each.file, facts=facts))
    if not documents:
        raise Fault("no-input", "The command has assets, but nothing to work on.", "Add a file, or content.")
    return documents


def read_assets(inputs: list[Input]) -> dict[str, Blob]:
    assets: dict[str, Blob] = {}
    for each in (each for each in inputs if each.asset):
        if each.source or not each.name:
            remedy = "Send it with the command, under the name that the content uses."
            raise Fault("bad-command", "An asset needs a name, and cannot come from a source.", remedy)
        if each.name in assets:
            raise Fault("bad-command", f"Two assets have the name '{each.name}'.", "Rename one.")
        assets[each.name] = each.file
    return assets
