"""Benchmarks of recovery from injected faults."""
