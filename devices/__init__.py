"""Logical devices, function devices and their engines, and the manager that runs them on a host."""

import os

# onnxruntime sends usage data to Microsoft unless this is set before it loads. Every function, plug-in and custom step
# is loaded through this package, so setting it here covers them all, in engines, in hosts and in their children.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
