"""Names a value by its content. Keys are stored, so the encoding must not change."""

from hashlib import sha256

import msgspec

_canonical = msgspec.msgpack.Encoder(order="sorted").encode
_REPLACES = " replaces "


def key_of(*what: object) -> str:
    return sha256(_canonical(what)).hexdigest()[:32]


def renewed_mask(mask: str, earlier: str) -> str:
    """What stands for a secret that is given with a retry. It also holds the value that the job began with."""
    first = first_value(earlier)
    return mask if mask == first else f"{mask}{_REPLACES}{first}"


def first_value(mask: str) -> str:
    """A job's checkpoints are keyed by this, so that another password does not undo the work that is finished."""
    return mask.rpartition(_REPLACES)[2]
