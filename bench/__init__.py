"""Benchmarks and soaks. `python -m bench` runs them and writes docs/performance.md."""
