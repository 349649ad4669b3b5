"""Keys that identify a value by its content, and masks that stand for secrets in such values."""

from hashlib import sha256

import msgspec

_canonical = msgspec.msgpack.Encoder(order="sorted").encode
_REPLACES = " replaces "


def content_key(*what: object) -> str:
    """Returns a hash of the arguments. Keys are stored, so the encoding must not change."""
    return sha256(_canonical(what)).hexdigest()[:32]


def replacement_mask(mask: str, earlier: str) -> str:
    """Returns the mask for a secret that is given with a retry. It includes the mask that the job began with."""
    first = original_mask(earlier)
    return mask if mask == first else f"{mask}{_REPLACES}{first}"


def original_mask(mask: str) -> str:
    """Returns the mask that the job began with. Checkpoint keys use it, so a new password keeps finished work."""
    return mask.rpartition(_REPLACES)[2]
