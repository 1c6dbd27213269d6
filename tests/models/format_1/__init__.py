"""Checkpoints that release 0.1.0 wrote, and the scores that its code computed from them. See record.py."""
