"""Turns a ticket into commands: those in its command file, or else one that runs the folder's flow on its files."""

import re
from pathlib import Path

from ....model.command import Command, Input
from ....model.failure import Fault
from ....model.limits import Limits
from ....storage.no_follow import UnusablePath
from ....storage.store import Store
from ..command_xml import parse_commands
from ..unattended import unattended_params
from .arrivals import FileState
from .ticket import Ticket, name_as_text

_BEGINS_AS_COMMAND = re.compile(
    rb"""[^<]*                                              # A byte order mark, or blank lines
    (?: (?: <\?.*?\?> | <!--.*?--> | <!DOCTYPE (?: [^[>] | \[.*?\] )*+ > ) \s* )*+
    < (?: [\w.-]+: )? Commands? [\s/>]""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_HEAD_BYTES = 1 << 16
_CHUNK = 1 << 20


def read_commands(ticket: Ticket, store: Store, limits: Limits) -> list[Command]:
    """Stores the ticket's files and returns its commands. Raises a `Fault` if it has no valid command."""
    try:
        ticket.files = ticket.snapshot()
        commands = _build_commands(ticket, store, limits)
    except UnusablePath as error:
        raise Fault("bad-command", f"{error}.", "Send the file itself.") from None
    except BlockingIOError:
        raise Fault("busy", f"A file server still has '{ticket.name}' open for its sender.", blame="passing") from None
    except (FileNotFoundError, PermissionError) as error:
        raise Fault("bad-command", f"'{ticket.name}' cannot be read: {error.strerror}.", "Send it again.") from None
    for number, command in enumerate(commands, 1):
        if not command.cmd_id:
            command.cmd_id = f"{ticket.id}-{number}"
            _name_contents(command, f"{Path(ticket.name).stem}.xml")
        command.params = unattended_params(command.params, ticket.section.project)
    return commands


def is_command(head: bytes) -> bool:
    """Recognises a command by its first bytes. Any other XML is a document, which the controller never parses."""
    return bool(_BEGINS_AS_COMMAND.match(head.replace(b"\0", b"")))  # Without its NULs, UTF-16 is ASCII.


def _build_commands(ticket: Ticket, store: Store, limits: Limits) -> list[Command]:
    section = ticket.section
    files = {name_as_text(file.name.split("/", 1)[-1]): file for file in ticket.files if not file.is_marker}
    if len(files) < sum(not file.is_marker for file in ticket.files):
        message = f"'{ticket.name}' has files whose names are not UTF-8 and cannot be told apart."
        raise Fault("bad-command", message, "Rename them.")
    match [name for name, file in files.items() if "/" not in name and _is_command_file(ticket, file)]:
        case [name]:
            command_file = files.pop(name)
            limits.enforce("command_bytes", command_file.size, f"'{name}'")
            with ticket.open(command_file) as stream:
                xml = stream.read(command_file.size)
            return parse_commands(xml, _store_files(ticket, files, store, limits), store, limits)[1]
        case [_, *_]:
            raise Fault("bad-command", f"'{ticket.name}' has several command files.", "Join them in one <Commands>.")
        case _ if not section.flow:
            remedy = "Send <Command> in an .xml file, or give the intake a 'flow' for plain documents."
            raise Fault("bad-command", f"'{ticket.name}' is not a command.", remedy)
        case _ if not files:
            raise Fault("no-input", f"'{ticket.name}' has no files.", "Add the marker after the other files.")
        case _:
            ticket.is_single_document = not ticket.is_batch
            inputs = list(_store_files(ticket, files, store, limits).values())
            return [Command(section.flow, params=list(section.params.items()), inputs=inputs)]


def _is_command_file(ticket: Ticket, file: FileState) -> bool:
    if not file.name.lower().endswith(".xml"):
        return False
    with ticket.open(file) as stream:
        return is_command(stream.read(_HEAD_BYTES))


def _store_files(ticket: Ticket, files: dict[str, FileState], store: Store, limits: Limits) -> dict[str, Input]:
    inputs: dict[str, Input] = {}
    for name, file in files.items():
        with ticket.open(file) as stream, store.writer() as writer:
            while chunk := stream.read(_CHUNK):  # It may have grown since the snapshot.
                limits.enforce("file_bytes", max(file.size, writer.size + len(chunk)), f"'{name}'")
                writer.write(chunk)
            inputs[name] = Input(name, writer.finish())
    return inputs


def _name_contents(command: Command, name: str) -> None:
    """Names the inline inputs. Otherwise they would be named after the CmdId, which is a generated one here."""
    for each in command.inputs:
        if not (each.name or each.source or each.asset):
            each.name = name
