"""Reading and answering the inputs of a jobs folder, without a cluster."""

import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oakgall.controller.doors.folder.commands import is_command, read_commands
from oakgall.controller.doors.folder.outbox import Outbox
from oakgall.controller.doors.folder.ticket import Ticket
from oakgall.model.failure import Failure, Fault
from oakgall.model.limits import Limits
from oakgall.storage.store import Store
from oakgall.topology.intake import FolderSection

COMMAND = b"<Command><CmdName>probe</CmdName></Command>"
PROLOGUE = st.lists(
    st.sampled_from(
        [
            '<?xml version="1.0"?>',
            "\r\n",
            "<!-- <Invoice> 发票 -->",
            "<?style <Command>?>",
            "<!DOCTYPE Command>",
            "<!DOCTYPE Command [<!ELEMENT Command ANY>]>",
        ]
    )
).map("".join)
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gb18030"])
NAMES = st.lists(
    st.sampled_from([b"a", b"ready", b".xml", b".", b" ", b"\n", b"\xe9", b"\xe8", b"~", b"\\"]), min_size=1
)
CONTENTS = st.one_of(st.binary(max_size=20), st.integers(0, len(COMMAND)).map(lambda end: COMMAND[:end]))


class Folder:
    def __init__(self, place):
        self.section = FolderSection(path=place / "jobs", flow="probe")
        self.section.path.mkdir()
        self.errors = place / "jobs-errors"
        self.store = Store(place / "store")
        self.outbox = Outbox(self.section, self.store)

    def refused(self, name, content):
        (self.section.path / name).write_text(content)
        ticket = Ticket.take(self.section, self.section.path / name)
        read_commands(ticket, self.store, Limits())
        ticket.refusal = Failure("bad-command", "It is.")
        return ticket


@given(PROLOGUE, st.sampled_from(["", "oak:", "ns-1:"]), ENCODINGS)
def test_the_root_element_alone_tells_a_command_from_a_document(prologue, prefix, encoding):
    roots = "Command>", 'Commands xmlns="x">', "COMMAND/>", "Commander>", "Invoice><Command>"
    told = [is_command(f"{prologue}<{prefix}{root}".encode(encoding)) for root in roots]
    assert told == [True, True, True, False, False]


@pytest.mark.parametrize("piece", [b"<?", b"<!--", b"<??>", b"<!DOCTYPE [", b"<!DOCTYPE []", b"<a", b"a"])
def test_an_endless_prologue_is_not_a_command(piece):
    assert not is_command(piece * (65_536 // len(piece)))


@given(st.dictionaries(NAMES.map(b"".join).filter(lambda name: name.strip(b".")), CONTENTS, max_size=4))
def test_any_batch_gives_commands_or_a_fault_and_leaves_no_file_out(tmp_path_factory, files):
    folder = Folder(tmp_path_factory.mktemp("batch"))
    (batch := folder.section.path / "box").mkdir()
    for name, content in files.items():
        (batch / os.fsdecode(name)).write_bytes(content)
    ticket = Ticket.take(folder.section, batch)
    with suppress(Fault):
        [command] = read_commands(ticket, folder.store, Limits())
        documents = [file for file in ticket.files if not file.is_marker]
        assert len(command.inputs) == len(documents) - any(
            name.endswith(b".xml") and content == COMMAND for name, content in files.items()
        )
        assert command.cmd_id == f"{ticket.id}-1"


@pytest.mark.parametrize("restart", [False, True])
def test_inputs_of_one_name_do_not_overwrite_each_other_after_an_outage(tmp_path, restart):
    folder = Folder(tmp_path)
    folder.errors.touch()
    first = folder.refused("a.txt", "one")
    with pytest.raises(FileExistsError):
        folder.outbox.answer(first)
    folder.errors.unlink()
    if restart:
        folder.outbox = Outbox(folder.section, folder.store)
        folder.outbox.reserve_labels(Ticket.left_over(folder.section))
    for ticket in folder.refused("a.txt", "two"), first:
        folder.outbox.answer(ticket)
    inputs = (path for path in folder.errors.iterdir() if not path.name.endswith(".error.txt"))
    assert sorted(path.read_text() for path in inputs) == ["one", "two"]
