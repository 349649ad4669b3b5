"""The Python client."""

from .client import Client

__all__ = ["Client"]
