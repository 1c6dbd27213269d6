"""Command-line parsing for the benchmark scripts."""

import argparse


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser whose help shows `description` with its line breaks preserved."""
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
