"""Runs and their inferred edges in the graph."""
