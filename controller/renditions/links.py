"""Signs and verifies links. Anybody who has a link can see one rendition without a token, until the link expires."""

import hmac
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode

import msgspec
from msgspec import Struct

from ...model.failure import Fault
from .objects import ObjectAddress


class LinkGrant(Struct, array_like=True):
    address: ObjectAddress
    query: dict[str, str | int]
    requester: str
    expires: int


class LinkSigner:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def sign(self, grant: LinkGrant) -> str:
        body = urlsafe_b64encode(msgspec.msgpack.encode(grant)).decode().rstrip("=")
        return f"{body}.{self._signature(body)}"

    def verify(self, signed: str) -> LinkGrant:
        body, _, signature = signed.rpartition(".")
        if not hmac.compare_digest(signature.encode(), self._signature(body).encode()):
            raise Fault("forbidden", "The link was not signed by this cluster.", "Ask for a new link.")
        grant = msgspec.msgpack.decode(urlsafe_b64decode(body + "=="), type=LinkGrant)
        if grant.expires <= time.time():
            raise Fault("forbidden", "The link has expired.", "Ask for a new link.")
        return grant

    def _signature(self, body: str) -> str:
        return hmac.new(self._key, body.encode(), "sha256").hexdigest()[:32]
