"""Benchmark scripts. Run each from the repository root as `python -m benchmarks.<package>.<module>`."""
