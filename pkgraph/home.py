"""The home directory, which contains one shop's managed database, models, hashing key and settings."""

import glob
import json
import os
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from pkgraph.errors import DamageError, StateError
from pkgraph.home_settings import HOME_FORMAT_VERSION, HomeSettings
from pkgraph.progress import log_info

RESTORE_ADVICE = "Restore the last backup with `pkgraph db restore FILE --force`."
PRIVATE_DIRECTORY_MODE = 0o700
PARTIAL_FILE_SUFFIX = ".partial"
MODELS_DIRECTORY_NAME = "models"
RUN_MODEL_NAME_PATTERN = re.compile(r"[0-9a-f]{64}\.safetensors")

_settings_lock = threading.RLock()


@contextmanager
def write_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file with owner-only permissions, and rename it to `path` if the block succeeds.

    Args:
        path: The destination. Its directory must exist.

    Yields:
        The temporary file, open for binary reading and writing.
    """
    descriptor, temporary_name = tempfile.mkstemp(PARTIAL_FILE_SUFFIX, f".{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(temporary_name).replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # ENOSPC has no file name
        raise
    finally:
        Path(temporary_name).unlink(missing_ok=True)


def delete_partial_files(path: Path) -> None:
    """Delete the temporary files of interrupted writes to `path`. The caller must be its only writer."""
    for partial_path in path.parent.glob(f".{glob.escape(path.name)}.*{PARTIAL_FILE_SUFFIX}"):
        partial_path.unlink(missing_ok=True)


def write_private_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8 and with owner-only permissions."""
    with write_atomically(path) as file:
        file.write(text.encode())


def read_json(path: Path, recovery_advice: str = RESTORE_ADVICE) -> dict[str, Any]:
    """Read a file that contains one JSON object.

    Args:
        path: The file.
        recovery_advice: The last sentence of the error message.

    Returns:
        The object, or an empty dictionary if the file does not exist.

    Raises:
        DamageError: The file does not contain a JSON object.
    """
    if not path.exists():
        return {}
    with suppress(ValueError):
        document = json.loads(path.read_bytes())
        if isinstance(document, dict):
            return document
    raise DamageError(f"{path} is damaged. {recovery_advice}")


def check_format_version(description: str, version: int, max_version: int) -> None:
    """Reject stored data that a newer release wrote.

    Args:
        description: The subject of the error message, such as "The model PATH".
        version: The format version of the stored data.
        max_version: The newest supported format version.

    Raises:
        StateError: `version` exceeds `max_version`.
    """
    if version > max_version:
        raise StateError(
            f"{description} has format {version}, and this pkgraph reads up to {max_version}. Upgrade pkgraph."
        )


class Home:
    """The paths and settings of one home directory.

    Args:
        path: The directory. Defaults to PKGRAPH_HOME, or else `.pkgraph`.

    Attributes:
        server_directory: The files of the managed Neo4j server.
        model_path: The model that was trained last.
        models_directory: The models of the retained runs, each named `<sha256>.safetensors`.
        key_path: The key that hashes customer ids.
        erasure_log_path: The erasures that a restore must apply again.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path or os.environ.get("PKGRAPH_HOME") or ".pkgraph").expanduser().resolve()
        self.server_directory = self.path / "neo4j"
        self.model_path = self.path / "model.safetensors"
        self.models_directory = self.path / MODELS_DIRECTORY_NAME
        self.key_path = self.path / "customer.key"
        self.erasure_log_path = self.path / "forgotten.json"
        self._settings_path = self.path / "home.json"

    @property
    def exists(self) -> bool:
        """Whether the directory contains home.json."""
        return self._settings_path.exists()

    def create_directory(self) -> None:
        """Create the directory if it is missing, and exclude it from Git if it is empty."""
        self.path.mkdir(mode=PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
        if not any(self.path.iterdir()):
            (self.path / ".gitignore").write_text("*\n", encoding="utf-8")

    def read_settings(self) -> HomeSettings:
        """Read home.json.

        Returns:
            The stored settings, or the defaults if the home does not exist.

        Raises:
            DamageError: The file is not a JSON object with a format version.
            StateError: A newer release wrote the file.
        """
        if not self.exists:
            return HomeSettings()
        document = read_json(self._settings_path)
        if not isinstance(document.get("format"), int):
            raise DamageError(f"{self._settings_path} is damaged: it has no format version. {RESTORE_ADVICE}")
        check_format_version(f"The home {self.path}", document["format"], HOME_FORMAT_VERSION)
        return HomeSettings.from_json(document)

    def update_settings(self, **changes: Any) -> None:
        """Change some settings and keep the others, creating the home if it does not exist.

        Args:
            **changes: New values, by field of `HomeSettings`.
        """
        with _settings_lock:
            old_settings = self.read_settings()
            new_settings = replace(old_settings, **changes)
            if new_settings.to_json() != old_settings.to_json() or not self.exists:
                self.replace_settings(new_settings)

    def replace_settings(self, settings: HomeSettings) -> None:
        """Overwrite home.json with `settings`, creating the home if it does not exist."""
        if not self.exists:
            self.create_directory()
            log_info(f"Created a home for this shop in {self.path}")
        write_private_text(self._settings_path, json.dumps(settings.to_json(), indent=2))

    def list_run_model_paths(self) -> list[Path]:
        """Return the model files in `models_directory`, sorted by name."""
        return sorted(path for path in self.models_directory.glob("*") if RUN_MODEL_NAME_PATTERN.fullmatch(path.name))

    def read_key(self) -> str | None:
        """Read the key that hashes customer ids.

        Returns:
            PKGRAPH_KEY, or else the contents of `key_path`, or None if neither exists.

        Raises:
            DamageError: The key file is empty.
        """
        if key := os.environ.get("PKGRAPH_KEY"):
            return key
        if not self.key_path.exists():
            return None
        key = self.key_path.read_text(encoding="utf-8", errors="replace").strip()
        if not key:
            raise DamageError(
                f"{self.key_path} is empty. Unzip it from the last backup, or set PKGRAPH_KEY to the key."
            )
        return key
