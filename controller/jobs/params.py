"""Reads a command's parameters as a caller typed them, and keeps the secret ones out of what is stored."""

import hmac
from collections.abc import Mapping
from hashlib import sha256

import msgspec

from ...model.command import JOB_PARAMETERS, JobParams
from ...model.document import Value
from ...model.failure import Fault, suggest
from ...model.keys import replacement_mask
from ...topology.flows import Signature
from ...topology.parameters import Parameter, parameters_of

_JOB = parameters_of(JobParams)


def parameter_name(spelled: str) -> str:
    return spelled.strip().lower().replace("_", "-")


def read_params(typed: list[tuple[str, str]], flow: str, signature: Signature) -> tuple[JobParams, dict[str, Value]]:
    """The parameters that every job takes, and the flow's own."""
    values = _read(typed, flow, {**_JOB, **signature.parameters}) if typed else {}
    options = {name: values.pop(name) for name in JOB_PARAMETERS & values.keys()}
    return msgspec.convert(options, JobParams), values


def read_secrets(typed: list[tuple[str, str]], flow: str, signature: Signature) -> dict[str, Value]:
    return _read(typed, flow, {name: each for name, each in signature.parameters.items() if each.secret})


def mask_secrets(
    params: dict[str, Value], signature: Signature, key: bytes, earlier: Mapping[str, Value] | None = None
) -> tuple[list[str], dict[str, str]]:
    """Put an HMAC in the place of each secret. Returns their names, and the secrets by their HMACs.

    For a retry, `earlier` are the parameters that the job had until now.
    """
    names = [name for name, value in params.items() if value and signature.parameters[name].secret]
    secrets: dict[str, str] = {}
    for name in names:
        secret = str(params[name])
        mask = "hmac:" + hmac.new(key, secret.encode(), sha256).hexdigest()
        if earlier is not None:
            mask = replacement_mask(mask, str(earlier.get(name, signature.parameters[name].default)))
        params[name], secrets[mask] = mask, secret
    return names, secrets


def _read(typed: list[tuple[str, str]], flow: str, known: Mapping[str, Parameter]) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for spelled, text in typed:
        name = spelled if spelled in known else parameter_name(spelled)
        if name not in known:
            raise Fault("unknown-parameter", f"'{flow}' has no parameter '{spelled}'.", suggest(name, known))
        if not (text if known[name].secret else text.strip()):
            continue  # Forms send a field that was left blank.
        value = known[name].read(name, text)
        if values.setdefault(name, value) != value:
            raise Fault("bad-parameter", f"'{name}' is given twice, with different values.", "Give it once.")
    return values
