"""Names a value by its content. Keys are stored, so the encoding must not change."""

from hashlib import sha256

import msgspec

_canonical = msgspec.msgpack.Encoder(order="sorted").encode
_REPLACES = " replaces "


def content_key(*what: object) -> str:
    return sha256(_canonical(what)).hexdigest()[:32]


def replacement_mask(mask: str, earlier: str) -> str:
    """What stands for a secret that is given with a retry. It also holds the value that the job began with."""
    first = original_mask(earlier)
    return mask if mask == first else f"{mask}{_REPLACES}{first}"


def original_mask(mask: str) -> str:
    """A job's checkpoints are keyed by this, so that another password does not undo the work that is finished."""
    return mask.rpartition(_REPLACES)[2]
