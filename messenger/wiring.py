"""Where a host listens and dials, and with which credentials."""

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


@dataclass(frozen=True)
class Wiring:
    topology: Topology
    host: str
    socket: Path
    """For the edges within this host, in a folder that only its user can enter."""

    @property
    def certificates(self) -> Path:
        return self.topology.file.parent / expand(self.topology.declared.certificates)

    def address(self, host: str) -> str:
        declared = self.topology.declared.hosts.get(host)
        default = f"127.0.0.1:{_FIRST_PORT + self.topology.hosts.index(host)}"
        return expand(declared.address) if declared and declared.address else default

    def listen(self, server: grpc.aio.Server) -> None:
        server.add_insecure_port(f"unix:{self.socket}")
        if any(parent.host == self.host != child.host for parent, child in self.topology.root.edges()):
            declared = self.topology.declared.hosts.get(self.host)
            address = expand(declared.listen) if declared and declared.listen else self.address(self.host)
            authority, key, certificate = self.identity()
            credentials = grpc.ssl_server_credentials([(key, certificate)], authority, require_client_auth=True)
            try:
                server.add_secure_port(address, credentials)
            except RuntimeError:
                remedy = f"Free the port, or set hosts.{self.host}.address in the topology."
                raise Fault("port-taken", f"Cannot listen for other hosts on {address}.", remedy) from None

    def dial(self, host: str) -> grpc.aio.Channel:
        if host == self.host:
            return grpc.aio.insecure_channel(f"unix:{self.socket}", OPTIONS)
        options = [*OPTIONS, ("grpc.ssl_target_name_override", host)]
        return grpc.aio.secure_channel(self.address(host), grpc.ssl_channel_credentials(*self.identity()), options)

    def identity(self) -> tuple[bytes, bytes, bytes]:
        """The cluster's authority, this host's key and its certificate."""
        try:
            authority, key, certificate = (
                (self.certificates / name).read_bytes() for name in ("ca.pem", f"{self.host}.key", f"{self.host}.pem")
            )
        except OSError as error:
            remedy = "Make it with `oakgall certificates TOPOLOGY`, and copy it here with ca.pem."
            raise Fault("no-certificate", f"Cannot read {error.filename}: {error.strerror}.", remedy) from None
        return authority, key, certificate
