"""Scoring, storing and publishing the lists of a run."""
