"""A synchronous client of the Chrome DevTools Protocol: JSON messages on a socket, each followed by a zero byte."""

import json
import math
import socket
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import msgspec

Message = dict[str, Any]


class Crashed(Exception):
    """The browser or the page is gone."""


class CommandFailed(Exception):
    """The browser answered a command with an error."""


class DevTools:
    def __init__(self, connection: socket.socket) -> None:
        self.deadline = math.inf
        """A time on the monotonic clock. Waiting past it raises `TimeoutError`."""
        self.on_event: Callable[[Message], None] = lambda event: None
        self._socket = connection
        self._last_id = 0
        self._partial = bytearray()
        self._unread: deque[bytearray] = deque()

    def send(self, method: str, session: str = "", /, **params: Any) -> int:
        """Sends a command to a tab's session, or else to the browser, and does not wait for its answer."""
        self._last_id += 1
        command: Message = {"id": self._last_id, "method": method, "params": params}
        if session:
            command["sessionId"] = session
        self._socket.settimeout(None)
        try:
            self._socket.sendall(msgspec.json.encode(command) + b"\0")
        except ConnectionError:
            raise Crashed from None
        return self._last_id

    def call(self, method: str, session: str = "", /, **params: Any) -> Message:
        """Sends a command, and handles events until its answer comes."""
        command_id = self.send(method, session, **params)
        while (message := self._receive(self.deadline)).get("id") != command_id:
            pass
        if "error" in message:
            raise CommandFailed(message["error"]["message"])
        return message["result"]

    def wait(self, condition: Callable[[], object], at_most: float = math.inf) -> None:
        """Handles events until the condition holds, or until `at_most` seconds have passed."""
        end = time.monotonic() + at_most
        try:
            while not condition():
                self._receive(min(end, self.deadline))
        except TimeoutError:
            if self.deadline <= end:
                raise

    def close(self) -> None:
        self._socket.close()

    def _receive(self, deadline: float) -> Message:
        while not self._unread:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self._socket.settimeout(None if left == math.inf else left)
            try:
                received = self._socket.recv(1 << 18)
            except ConnectionError:
                received = b""
            if not received:
                raise Crashed
            self._partial += received
            if b"\0" in received:
                *complete, self._partial = self._partial.split(b"\0")
                self._unread += complete
        # A script's strings may hold half a surrogate pair, which msgspec would refuse to decode.
        message: Message = json.loads(self._unread.popleft().decode(errors="replace"))
        if "method" in message:
            self.on_event(message)
        return message
