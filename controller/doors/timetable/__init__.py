"""Submits commands at the times that a cron expression gives."""
