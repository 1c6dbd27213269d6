"""Scripts that generate parts of the manual. Run them from the repository root, as `python -m scripts.NAME`."""
