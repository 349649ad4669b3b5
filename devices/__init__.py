"""Logical and function devices, the device manager and the engines."""
