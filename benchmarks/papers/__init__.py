"""Reproductions of the experiments of published papers."""
