"""Where a host listens and dials, and with which credentials."""

from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import grpc

from ..model.failure import Fault
from ..topology.reader import expand
from ..topology.tree import Topology
from .link import OPTIONS

VERSION = version("oakgall")
_FIRST_PORT = 7400


def parent_hosts(topology: Topology) -> set[str]:
    """The hosts that other hosts dial."""
    return {parent.host for parent, child in topology.root.edges() if parent.host != child.host}


def checked_address(address: str) -> str:
    """gRPC would guess a port that is missing, and wrap one that is too large."""
    host, _, port = address.rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and 0 < int(port) < 65536):
        raise Fault("bad-option", f"'{address}' is not an address.", "Write it as HOST:PORT.")
    return address


def certificate_folder(topology: Topology) -> Path:
    return topology.file.parent / expand(topology.declared.certificates)


@dataclass(frozen=True)
class Wiring:
    topology: Topology
    host: str
    socket: Path
    """For the edges within this host, in a folder that only its user can enter."""

    def addresses(self, host: str) -> list[str]:
        """Several stand for a controller and its standbys, of which only the active one listens."""
        declared = self.topology.declared.hosts.get(host)
        default = f"127.0.0.1:{_FIRST_PORT + self.topology.hosts.index(host)}"
        listed = expand(declared.address if declared else "").replace(",", " ").split()
        return [checked_address(each) for each in listed] or [default]

    def listen(self, server: grpc.aio.Server) -> None:
        server.add_insecure_port(f"unix:{self.socket}")
        if self.host not in parent_hosts(self.topology):
            return
        declared = self.topology.declared.hosts.get(self.host)
        addresses = (
            [checked_address(expand(declared.listen))] if declared and declared.listen else self.addresses(self.host)
        )
        authority, key, certificate = self.identity()
        credentials = grpc.ssl_server_credentials([(key, certificate)], authority, require_client_auth=True)
        for address in addresses:
            with suppress(RuntimeError):  # It is taken, or another machine's.
                server.add_secure_port(address, credentials)
                return
        remedy = f"Free the port, or set hosts.{self.host}.address or .listen in the topology."
        raise Fault("port-taken", f"Cannot listen for other hosts on {' or '.join(addresses)}.", remedy)

    def dial(self, host: str, turn: int = 0) -> grpc.aio.Channel:
        """`turn` chooses among the host's addresses."""
        if host == self.host:
            return grpc.aio.insecure_channel(f"unix:{self.socket}", OPTIONS)
        addresses, options = self.addresses(host), [*OPTIONS, ("grpc.ssl_target_name_override", host)]
        credentials = grpc.ssl_channel_credentials(*self.identity())
        return grpc.aio.secure_channel(addresses[turn % len(addresses)], credentials, options)

    def identity(self) -> tuple[bytes, bytes, bytes]:
        """The cluster's authority, this host's key and its certificate."""
        from .certificates import read

        return read(certificate_folder(self.topology), self.host)
