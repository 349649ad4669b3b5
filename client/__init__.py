"""The Python client. Importing it loads nothing of the server."""

from ..model.failure import Fault
from ..model.job import Job, ResultFile
from .client import Client, Progress

__all__ = ["Client", "Fault", "Job", "Progress", "ResultFile"]
