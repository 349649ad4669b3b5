"""Benchmarks and soaks. `python -m bench` runs them and writes docs/performance.md."""

import oakgall.devices  # noqa: F401  Turns off onnxruntime's telemetry, for the peers that we start too.
