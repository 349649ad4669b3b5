"""Metrics on queues, tasks and jobs, for the console and for Prometheus. They reset when the controller starts."""

from .metrics import Metrics

__all__ = ["Metrics"]
