"""The SOAP 1.1 door. A job in any state is a normal response, and only a rejected request is a SOAP fault."""

from .operations import routes

__all__ = ["routes"]
