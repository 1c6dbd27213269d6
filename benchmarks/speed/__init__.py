"""Benchmarks of run time and memory use."""
