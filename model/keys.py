"""Names a value by its content. Keys are stored, so the encoding must not change."""

from hashlib import sha256

import msgspec

_canonical = msgspec.msgpack.Encoder(order="sorted").encode


def key_of(*what: object) -> str:
    return sha256(_canonical(what)).hexdigest()[:32]
