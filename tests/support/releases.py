"""The backups that each release wrote."""

from pathlib import Path

RELEASE_BACKUPS = sorted((Path(__file__).parents[1] / "releases").glob("*.zip"))
