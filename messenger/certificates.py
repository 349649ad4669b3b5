"""The certificates by which hosts know each other: one authority for the cluster, and one pair for each host."""

import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from ..model.failure import Fault

_LIFE = timedelta(days=3650)


def issue(folder: Path, hosts: Iterable[str]) -> list[Path]:
    """Make what the folder lacks: `ca.pem` and `ca.key`, and `HOST.pem` and `HOST.key`. Gives the new certificates."""
    if "ca" in (hosts := list(hosts)):
        raise Fault("no-certificate", "A host cannot be named 'ca', as the authority is.", "Rename it.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    made = [path for name in ("ca", *hosts) if not (path := folder / f"{name}.pem").exists()]
    if made and made[0].stem == "ca" and any(folder.glob("*.pem")):
        raise Fault(
            "no-certificate", f"{folder} has certificates, but no ca.pem.", "Copy it here, or empty the folder."
        )
    if made and made[0].stem != "ca" and not (folder / "ca.key").exists():
        message = f"{made[0]} is missing, and there is no ca.key beside it to sign one."
        raise Fault("no-certificate", message, "Make it where the authority's key is kept.")
    for path in made:
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"Oakgall {path.stem}")])
        now = datetime.now(UTC)
        builder = (
            x509.CertificateBuilder()
            .subject_name(name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + _LIFE)
            .add_extension(x509.BasicConstraints(ca=path.stem == "ca", path_length=None), critical=True)
        )
        if path.stem == "ca":
            certificate = builder.issuer_name(name).sign(key, hashes.SHA256())
        else:
            authority, signer = _authority(folder)
            builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(path.stem)]), critical=False)
            certificate = builder.issuer_name(authority.subject).sign(signer, hashes.SHA256())
        pem, unlocked = serialization.Encoding.PEM, serialization.NoEncryption()
        _write(path.with_suffix(".key"), key.private_bytes(pem, serialization.PrivateFormat.PKCS8, unlocked))
        _write(path, certificate.public_bytes(pem))
    return made


def read(folder: Path, host: str) -> tuple[bytes, bytes, bytes]:
    """The authority, the host's key and its certificate. gRPC would not say what is wrong with them, so this does."""
    paths = [folder / name for name in ("ca.pem", f"{host}.key", f"{host}.pem")]
    try:
        authority, key, chain = (path.read_bytes() for path in paths)
        x509.load_pem_x509_certificates(authority)
        certificate = x509.load_pem_x509_certificate(chain)
        names = [each.value for each in certificate.extensions if isinstance(each.value, x509.SubjectAlternativeName)]
        if not any(host in each.get_values_for_type(x509.DNSName) for each in names):
            problem = f"{paths[2]} has not '{host}' among its DNS names"
        elif serialization.load_pem_private_key(key, None).public_key() != certificate.public_key():
            problem = f"{paths[1]} is not the key of {paths[2].name}"
        elif certificate.not_valid_after_utc < datetime.now(UTC):
            problem = f"{paths[2]} expired on {certificate.not_valid_after_utc:%Y-%m-%d}"
        else:
            return authority, key, chain
    except OSError as error:
        problem = f"Cannot read {error.filename}: {error.strerror}"
    except (ValueError, TypeError):
        problem = f"ca.pem, {host}.pem and {host}.key in {folder} must be PEM, without a password"
    raise Fault("no-certificate", f"{problem}.", "`oakgall certificates TOPOLOGY` makes those that are missing.")


def _authority(folder: Path) -> tuple[x509.Certificate, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey]:
    with suppress(ValueError, TypeError):
        key = serialization.load_pem_private_key((folder / "ca.key").read_bytes(), None)
        if isinstance(key, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey):
            return x509.load_pem_x509_certificate((folder / "ca.pem").read_bytes()), key
    raise Fault(
        "no-certificate", f"Cannot sign with {folder / 'ca.key'}.", "It must be PEM, EC or RSA, with no password."
    )


def _write(path: Path, content: bytes) -> None:
    partial = path.with_suffix(".partial")
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
        stream.write(content)
    partial.replace(path)
