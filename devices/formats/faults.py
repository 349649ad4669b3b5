"""The errors and findings that apply to files of any format."""

import lzma
import sys
import zipfile
import zlib

from ...model.document import Finding
from ...model.failure import Fault, host_failure, is_host_error, without_paths

BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)
"""The exceptions that `zipfile` raises for a damaged archive."""


def damaged(name: str, kind: str, cause: object) -> Fault:
    """Returns the fault for a damaged file, unless the exception being handled is a failure of the host.

    Libraries report both as `OSError`, and only the first is a problem of the input.
    """
    if is_host_error(being_handled := sys.exception()):
        return Fault.from_failure(host_failure(being_handled))
    message = f"'{name}' is a damaged {kind}: {without_paths(cause).rstrip('.')}."
    return Fault("damaged-file", message, "Send a complete copy, or save it again from the program that made it.")


def unsupported_archive(name: str, method: str | None = None) -> Fault:
    message = f"'{name}' is packed with {method or 'a kind of compression or encryption'}, which is not supported."
    return Fault("unsupported-type", message, "Send a zip archive, compressed with Deflate. It may be encrypted.")


def password_fault(name: str, password: str) -> Fault:
    if password:
        return Fault("wrong-password", f"The password does not open '{name}'.", "Check the parameter 'password'.")
    return Fault("password-required", f"'{name}' is encrypted and needs a password.", "Send the parameter 'password'.")


def encrypted_for_recipient(name: str, standard: str) -> Fault:
    message = f"'{name}' is encrypted with {standard}, and only the private key of a recipient can open it."
    return Fault("unsupported-type", message, "Decrypt it in the recipient's mail program, and send that copy.")


def signature_removed(name: str) -> Finding:
    return Finding("signature-removed", f"'{name}' is digitally signed; the result is a copy that is not.")
