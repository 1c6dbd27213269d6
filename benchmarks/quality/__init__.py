"""Benchmarks of recommendation and matching quality."""
