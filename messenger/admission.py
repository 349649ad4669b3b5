"""Authenticates a child. Every call says which device it comes from, and the parent checks that claim."""

from collections.abc import Collection
from importlib.metadata import version
from typing import Any, NamedTuple, Self

import grpc
import structlog

from .network import Network, certificate_folder, parent_hosts

log = structlog.get_logger()

Context = grpc.aio.ServicerContext[Any, Any]

VERSION = version("oakgall")


class Claims(NamedTuple):
    parent: str
    device: str
    bucket: str
    version: str = VERSION

    def metadata(self) -> grpc.aio.Metadata:
        """Returns the claims as gRPC metadata, in which only a key that ends in `-bin` may hold more than ASCII."""
        return grpc.aio.Metadata(
            ("parent-bin", self.parent.encode()),
            ("device-bin", self.device.encode()),
            ("bucket-bin", self.bucket.encode()),
            ("version", self.version),
        )

    @classmethod
    def from_call(cls, context: Context) -> Self:
        given = {
            key.removesuffix("-bin"): value if isinstance(value, str) else value.decode(errors="replace")
            for key, value in context.invocation_metadata() or ()
        }
        return cls(*(given.get(field, "") for field in cls._fields))


def is_remote(context: Context) -> bool:
    return not context.peer().startswith("unix:")


class ChildAdmission:
    def __init__(self, network: Network, parents: Collection[str], bucket: str) -> None:
        """`parents` are the paths of this host's inner nodes."""
        edges = network.topology.root.edges()
        self._hosts = {(parent.path, child.path): child.host for parent, child in edges if parent.path in parents}
        self._own_host = network.host
        self._bucket = bucket
        self._revoked: set[bytes] = set()
        if network.host in parent_hosts(network.topology):
            from .certificates import revoked_keys

            self._revoked = revoked_keys(certificate_folder(network.topology))
        self._logged: set[str] = set()

    async def admit(self, context: Context) -> Claims:
        """Returns the caller's claims, or aborts the call if the caller is not a declared child."""
        claims = Claims.from_call(context)
        if refusal := self._refusal(claims, context):
            self._log_once(refusal, context)
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, refusal)
        return claims

    def _refusal(self, claims: Claims, context: Context) -> str:
        if claims.version != VERSION:
            return f"The parent runs Oakgall {VERSION}, and the child {claims.version}."
        if not (host := self._hosts.get((claims.parent, claims.device))):
            return f"'{claims.device}' is not a declared child of '{claims.parent or 'the controller'}' on this host."
        if host not in (certified := self._certified_hosts(context)):
            return f"'{claims.device}' belongs on the host '{host}', but the certificate is for {', '.join(certified)}."
        if self._is_revoked(context):
            return f"This certificate of the host '{host}' is revoked."
        if claims.bucket != self._bucket:
            ours, theirs = self._bucket or "a folder", claims.bucket or "a folder"
            return f"The parent keeps files in {ours}, and the child in {theirs}. Give both the same --storage."
        return ""

    def _certified_hosts(self, context: Context) -> list[str]:
        if not is_remote(context):
            return [self._own_host]
        return [name.decode() for name in context.auth_context().get("x509_subject_alternative_name", ())]

    def _is_revoked(self, context: Context) -> bool:
        if not (self._revoked and is_remote(context)):
            return False
        from .certificates import public_keys

        return any(public_keys(pem) & self._revoked for pem in context.auth_context()["x509_pem_cert"])

    def _log_once(self, refusal: str, context: Context) -> None:
        """Logs each refusal only once, because a child that is refused keeps reconnecting."""
        if len(self._logged) > 100:
            self._logged.clear()
        if refusal not in self._logged:
            self._logged.add(refusal)
            log.warning("child refused", peer=context.peer(), reason=refusal)
