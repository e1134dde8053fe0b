"""Timings beside the nearest peers: run them with `python -m benchmarks`."""
