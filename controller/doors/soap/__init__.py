"""The SOAP door."""

from .operations import routes

__all__ = ["routes"]
