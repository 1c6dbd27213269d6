"""Candidate generation and ranking features, computed from a dataset without training."""
