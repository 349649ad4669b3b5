"""Reads a command's parameters as a caller typed them, and keeps the secret ones out of what is stored."""

import hmac
from collections.abc import Mapping
from hashlib import sha256

import msgspec

from ...model.command import JOB_PARAMETERS, JobParams
from ...model.document import Value
from ...model.keys import replacement_mask
from ...model.values import read_pairs
from ...topology.flows import Signature
from ...topology.parameters import Parameter, parameters_of

_JOB = parameters_of(JobParams)


def read_params(typed: list[tuple[str, str]], flow: str, signature: Signature) -> tuple[JobParams, dict[str, Value]]:
    """Returns the parameters that every job takes, and those of the flow."""
    values = _read(typed, flow, {**_JOB, **signature.parameters}) if typed else {}
    options = {name: values.pop(name) for name in JOB_PARAMETERS & values.keys()}
    return msgspec.convert(options, JobParams), values


def read_secrets(typed: list[tuple[str, str]], flow: str, signature: Signature) -> dict[str, Value]:
    return _read(typed, flow, {name: each for name, each in signature.parameters.items() if each.secret})


def mask_secrets(
    params: dict[str, Value], signature: Signature, key: bytes, earlier: Mapping[str, Value] | None = None
) -> tuple[list[str], dict[str, str]]:
    """Replaces each secret in `params` with its HMAC. Returns the names of the secrets, and their values by HMAC.

    For a retry, `earlier` holds the parameters that the job had before.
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
    return read_pairs(typed, known, Parameter.read_unless_blank, f"The flow '{flow}'")
