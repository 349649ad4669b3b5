"""Where a host listens and dials, and with which credentials."""

import resource
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import grpc

from ..model.failure import Fault
from ..topology.checks import checked_address
from ..topology.reader import expand_variables
from ..topology.tree import Topology

if TYPE_CHECKING:
    from .certificates import Identity

_FIRST_PORT = 7400

CLIENT_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.use_local_subchannel_pool", 1),  # Gives a link's two channels separate connections.
    ("grpc.http2.bdp_probe", 0),  # Stops a receiver with a slow disk from buffering more and more of a file.
    ("grpc.http2.lookahead_bytes", 8 << 20),
    ("grpc.http2.max_frame_size", 1 << 20),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
]


def server_options(share_of_open_files: float) -> list[tuple[str, int]]:
    """Returns options that limit connections to a share of the file descriptors, because anybody can connect."""
    open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return [
        *CLIENT_OPTIONS,
        ("grpc.so_reuseport", 0),  # Stops two servers from silently sharing a port.
        ("grpc.http2.max_ping_strikes", 0),  # Stops it from disconnecting a child for its keepalive pings.
        ("grpc.max_allowed_incoming_connections", int(open_files * share_of_open_files)),
        ("grpc.server_handshake_timeout_ms", 10_000),
    ]


def parent_hosts(topology: Topology) -> set[str]:
    """Returns the hosts that other hosts connect to."""
    return {parent.host for parent, child in topology.root.edges() if parent.host != child.host}


def certificate_folder(topology: Topology) -> Path:
    return topology.file.parent / expand_variables(topology.declared.certificates)


@dataclass(frozen=True)
class Network:
    topology: Topology
    host: str
    socket: Path
    """The Unix socket for links within this host. Only the host's user can enter its folder."""

    def addresses(self, host: str) -> list[str]:
        """Returns a host's addresses. A controller with standbys has several, and only the active one listens."""
        declared = self.topology.declared.hosts.get(host)
        default = f"127.0.0.1:{_FIRST_PORT + self.topology.hosts.index(host)}"
        listed = expand_variables(declared.address if declared else "").replace(",", " ").split()
        return [checked_address(each) for each in listed] or [default]

    def listen(self, server: grpc.aio.Server) -> None:
        server.add_insecure_port(self._socket_uri)
        if self.host not in parent_hosts(self.topology):
            return
        declared = self.topology.declared.hosts.get(self.host)
        listen = expand_variables(declared.listen).strip() if declared else ""
        addresses = [checked_address(listen)] if listen else self.addresses(self.host)
        authority, key, certificate = self.identity()
        credentials = grpc.ssl_server_credentials([(key, certificate)], authority, require_client_auth=True)
        for address in addresses:
            with suppress(RuntimeError):  # The address is in use, or belongs to another machine.
                server.add_secure_port(address, credentials)
                return
        remedy = f"Free the port, or set hosts.{self.host}.address or .listen in the topology."
        raise Fault("port-taken", f"Cannot listen for other hosts on {' or '.join(addresses)}.", remedy)

    def dial(self, host: str, turn: int) -> grpc.aio.Channel:
        """Opens a channel to a host. `turn` selects one of its addresses."""
        if host == self.host:
            return grpc.aio.insecure_channel(self._socket_uri, CLIENT_OPTIONS)
        addresses, silence_ms = self.addresses(host), round(self.topology.declared.silence * 1000)
        options = [
            *CLIENT_OPTIONS,
            ("grpc.ssl_target_name_override", host),
            ("grpc.max_reconnect_backoff_ms", 2000),
            # The connection for files has no heartbeats. If a firewall forgot it, a download would wait for ever.
            ("grpc.keepalive_time_ms", silence_ms),
            ("grpc.keepalive_timeout_ms", 2 * silence_ms),
            ("grpc.http2.ping_timeout_ms", 2 * silence_ms),  # The option above alone has no effect.
            ("grpc.keepalive_permit_without_calls", 1),
            ("grpc.http2.max_pings_without_data", 0),
        ]
        credentials = grpc.ssl_channel_credentials(*self.identity())
        return grpc.aio.secure_channel(f"dns:///{quote(addresses[turn % len(addresses)])}", credentials, options)

    def identity(self) -> "Identity":
        from . import certificates  # It is slow to import, and a single host does not need it.

        return certificates.read(certificate_folder(self.topology), self.host)

    @property
    def _socket_uri(self) -> str:
        return f"unix:{quote(bytes(self.socket))}"
