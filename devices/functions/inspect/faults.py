"""The ways in which any kind of file can be unreadable, each worded once."""

from ....model.failure import Fault


def damaged(name: str, kind: str, cause: object) -> Fault:
    message = f"'{name}' is a damaged {kind}: {str(cause).rstrip('.')}."
    return Fault("damaged-file", message, "Send a complete copy, or save it again from the program that made it.")


def locked(name: str, password: str) -> Fault:
    if password:
        return Fault("wrong-password", f"The password does not open '{name}'.", "Check the parameter 'password'.")
    return Fault("password-required", f"'{name}' is encrypted and needs a password.", "Send the parameter 'password'.")
