"""Figures on queues, tasks and jobs, for the console and for Prometheus. They begin anew with the controller."""

from .metrics import Metrics

__all__ = ["Metrics"]
