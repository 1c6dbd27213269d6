"""Offline evaluation: the temporal hold-out, the paper's protocol, and their metrics."""
