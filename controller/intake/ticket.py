"""An arrival that has been taken: moved to `.taken/ID/` in its jobs folder, where it stays until it is answered.

The move is the only record. After a crash the same ticket gives the same CmdIds, and so joins its own jobs.
"""

import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Self

from ...model.command import Command, Input
from ...model.failure import Fault
from ...model.limits import Limits
from ...storage.store import Store, sync_path
from ...topology.intake import FolderSection
from ..doors.command_xml import parse_commands
from .arrivals import Look, Unusable, is_marker, look

_TAKEN = ".taken"
_ABOUT_WAITING = ("mode", "wait", "if-busy")
_COMMAND = re.compile(rb"[^<]*(?:<\?.*?\?>\s*|<!--.*?-->\s*)*+<(?:\w+:)?Commands?[\s/>]", re.DOTALL)


class Ticket:
    def __init__(self, section: FolderSection, arrival: Path) -> None:
        self._section = section
        self.arrival = arrival
        self.folder = arrival.parent
        self.id = self.folder.name
        self.name = _readable(arrival.name)
        self.is_batch = arrival.is_dir()
        self.is_plain = False
        """One document, whose results need no folder of their own. Known once it is read."""
        self.as_read: Look = []

    @classmethod
    def take(cls, section: FolderSection, path: Path) -> Self:
        folder = section.path / _TAKEN / uuid.uuid4().hex
        folder.mkdir(parents=True)
        try:
            arrival = path.rename(folder / path.name)
        except OSError:
            folder.rmdir()
            raise
        for changed in (folder, folder.parent, section.path):
            sync_path(changed)
        return cls(section, arrival)

    @classmethod
    def left_over(cls, section: FolderSection) -> list[Self]:
        """Those that another controller took: one that crashed, or that had not yet noticed it was replaced."""
        tickets: list[Self] = []
        for folder in (section.path / _TAKEN).glob("*"):
            arrival = next(folder.glob("[!.]*"), None)
            if arrival and folder.suffix != ".done":
                tickets.append(cls(section, arrival))
            else:
                shutil.rmtree(folder, ignore_errors=True)
        return tickets

    def discard(self) -> None:
        """Renamed first, since half a batch must never be found and run."""
        shutil.rmtree(self.folder.rename(self.folder.with_suffix(".done")), ignore_errors=True)

    def has_changed(self) -> bool:
        """Its sender was not done with it after all."""
        try:
            return look(self.arrival, self._section.marker) != self.as_read
        except Unusable:
            return True

    def give_back(self) -> None:
        """Have it arrive anew."""
        path = self._section.path / self.arrival.name
        self.arrival.rename(path.with_stem(f"{path.stem}-{self.id[:8]}") if os.path.lexists(path) else path)
        self.discard()

    def read(self, store: Store, limits: Limits) -> list[Command]:
        """Raises a `Fault` if it asks for nothing that can be done."""
        try:
            self.as_read = look(self.arrival, self._section.marker)
        except Unusable as error:
            raise Fault("bad-command", f"{error}.", "Send the file itself.") from None
        names = (name for name, _, _ in self.as_read if not is_marker(name, self._section))
        files = {_readable(name.partition("/")[2] or name): self.folder / name for name in names}
        orders = [name for name, path in files.items() if "/" not in name and _is_command(path)]
        if len(orders) > 1:
            raise Fault("bad-command", f"'{self.name}' has several command files.", "Join them in one <Commands>.")
        order = files.pop(orders[0]) if orders else None
        if not (order or self._section.flow):
            remedy = "Send <Command> in an .xml file, or give the intake a 'flow' for plain documents."
            raise Fault("bad-command", f"'{self.name}' is not a command.", remedy)
        inputs = {name: _stored(name, path, store, limits) for name, path in files.items()}
        if order:
            limits.enforce("command_bytes", order.stat().st_size, f"'{orders[0]}'")
            _, commands = parse_commands(order.read_bytes(), inputs, store, limits)
        elif inputs:
            commands = [Command(self._section.flow, None, list(self._section.params.items()), list(inputs.values()))]
        else:
            raise Fault("no-input", f"'{self.name}' has no files.", "Put the marker in last.")
        self.is_plain = not (order or self.is_batch)
        return [self._completed(command, number) for number, command in enumerate(commands, 1)]

    def _completed(self, command: Command, number: int) -> Command:
        for each in command.inputs:
            if not (each.name or each.source or each.asset or command.cmd_id):
                each.name = f"{Path(self.name).stem}.xml"
        command.cmd_id = command.cmd_id or f"{self.id}-{number}"
        spelled = [(name.strip().lower().replace("_", "-"), name, text) for name, text in command.params]
        command.params = [(name, text) for plain, name, text in spelled if plain not in _ABOUT_WAITING]
        command.params.append(("mode", "async"))
        if not any(plain == "project" and text.strip() for plain, _, text in spelled):
            command.params.append(("project", self._section.project))
        return command


def _is_command(path: Path) -> bool:
    """By its beginning alone, since other XML is a document, which the controller does not parse."""
    if path.suffix.lower() != ".xml":
        return False
    with path.open("rb") as stream:
        return bool(_COMMAND.match(stream.read(1 << 16).replace(b"\0", b"")))  # UTF-16 too.


def _stored(name: str, path: Path, store: Store, limits: Limits) -> Input:
    limits.enforce("file_bytes", path.stat().st_size, f"'{name}'")
    with path.open("rb") as stream, store.writer() as writer:
        while chunk := stream.read(1 << 20):
            writer.write(chunk)
        return Input(name, writer.finish())


def _readable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
