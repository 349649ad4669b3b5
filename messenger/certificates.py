"""The TLS certificates with which hosts authenticate: one authority for the cluster, and a key pair for each host."""

import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

import structlog
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_pem_private_key,
)

from ..model.failure import Fault

log = structlog.get_logger()

REVOKED = "revoked.pem"
_AUTHORITY = "ca"
_VALIDITY = timedelta(days=3650)
_WARN_BEFORE_EXPIRY = timedelta(days=30)


class Identity(NamedTuple):
    """The contents of a host's three PEM files."""

    authority: bytes
    key: bytes
    certificate: bytes


def issue(folder: Path, hosts: Iterable[str]) -> list[Path]:
    """Creates whichever of `ca.pem`, `ca.key`, `HOST.pem` and `HOST.key` are missing. Returns the new certificates."""
    hosts = list(hosts)
    for host in hosts:
        if f"{host}.pem" in ("ca.pem", REVOKED):
            raise _certificate_fault(f"A host cannot be named '{host}': {host}.pem has another meaning.", "Rename it.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder / "ca.pem").exists() and any(folder.glob("*.pem")):
        raise _certificate_fault(f"{folder} has certificates, but no ca.pem.", "Copy it here, or empty the folder.")
    missing = [path for name in (_AUTHORITY, *hosts) if not (path := folder / f"{name}.pem").exists()]
    for path in missing:
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = _certify(path, key)
        _write(path.with_suffix(".key"), key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        _write(path, certificate.public_bytes(Encoding.PEM))
    return missing


def read(folder: Path, host: str) -> Identity:
    """Reads a host's files and checks them, because gRPC would not say what is wrong with them."""
    try:
        identity = Identity(*((folder / name).read_bytes() for name in ("ca.pem", f"{host}.key", f"{host}.pem")))
        problem = _problem(identity, host)
    except OSError as error:
        problem = f"{Path(error.filename).name} cannot be read: {error.strerror}"
    except (ValueError, TypeError):
        problem = f"ca.pem, {host}.pem and {host}.key must be PEM, without a password"
    else:
        if not problem:
            return identity
    remedy = "Copy the right files here. `oakgall certificates TOPOLOGY` creates any that are missing."
    raise _certificate_fault(f"In {folder}, {problem}.", remedy)


def revoked_keys(folder: Path) -> set[bytes]:
    """Returns the revoked public keys. A certificate's bytes could be changed without breaking its signature."""
    file = folder / REVOKED
    try:
        pem = file.read_bytes() if file.exists() else b""
        return public_keys(pem) if pem.strip() else set()
    except (OSError, ValueError):
        raise _certificate_fault(f"Cannot read {file}.", "It must be readable, and hold certificates in PEM.") from None


def public_keys(pem: bytes) -> set[bytes]:
    keys = (certificate.public_key() for certificate in x509.load_pem_x509_certificates(pem))
    return {key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo) for key in keys}


def _certify(path: Path, key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"Oakgall {path.stem}"[:64])])
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _VALIDITY)
        .add_extension(x509.BasicConstraints(ca=path.stem == _AUTHORITY, path_length=None), critical=True)
    )
    if path.stem == _AUTHORITY:
        return builder.issuer_name(name).sign(key, hashes.SHA256())
    authority, signer = _authority_for(path)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(path.stem)]), critical=False)
    return builder.issuer_name(authority.subject).sign(signer, hashes.SHA256())


def _authority_for(path: Path) -> tuple[x509.Certificate, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey]:
    key_file = path.with_name("ca.key")
    if not key_file.exists():
        message = f"{path} is missing, and there is no ca.key beside it to sign one."
        raise _certificate_fault(message, "Make it where the authority's key is kept.")
    with suppress(ValueError, TypeError):
        key = load_pem_private_key(key_file.read_bytes(), None)
        if isinstance(key, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey):
            return x509.load_pem_x509_certificate(path.with_name("ca.pem").read_bytes()), key
    raise _certificate_fault(f"Cannot sign with {key_file}.", "It must be PEM, EC or RSA, with no password.")


def _problem(identity: Identity, host: str) -> str:
    own, *intermediates = x509.load_pem_x509_certificates(identity.certificate)
    names = [each.value for each in own.extensions if isinstance(each.value, x509.SubjectAlternativeName)]
    if not any(host in each.get_values_for_type(x509.DNSName) for each in names):
        return f"{host}.pem does not have '{host}' among its DNS names"
    if load_pem_private_key(identity.key, None).public_key() != own.public_key():
        return f"{host}.key is not the key of {host}.pem"
    candidates = [*intermediates, *x509.load_pem_x509_certificates(identity.authority)]
    if not (issuers := [each for each in candidates if _issued(own, by=each)]):
        return f"{host}.pem was not issued by the authority in ca.pem"
    issuer, now = max(issuers, key=lambda each: each.not_valid_after_utc), datetime.now(UTC)
    for name, certificate in (f"{host}.pem", own), (f"the authority of {host}.pem", issuer):
        begins, ends = certificate.not_valid_before_utc, certificate.not_valid_after_utc
        if not begins <= now <= ends:
            return f"{name} is valid from {begins:%F} to {ends:%F}, and this machine's clock says {now:%F}"
        if ends < now + _WARN_BEFORE_EXPIRY:
            _warn_once(name, ends)
    return ""


def _issued(certificate: x509.Certificate, by: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(by)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


@cache
def _warn_once(name: str, ends: datetime) -> None:
    log.warning("a certificate expires soon", certificate=name, on=f"{ends:%F}")


def _write(path: Path, content: bytes) -> None:
    partial = path.with_suffix(".partial")
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
        stream.write(content)
    partial.replace(path)


def _certificate_fault(message: str, remedy: str) -> Fault:
    return Fault("no-certificate", message, remedy)
