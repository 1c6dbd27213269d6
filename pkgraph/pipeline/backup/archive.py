"""The backup format: a ZIP archive with a manifest, Neo4j's dump of the database, and the home's files."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pkgraph import erasure_log
from pkgraph.erasure_log import Erasure
from pkgraph.errors import DatabaseError, InputError, PkgraphError, StateError
from pkgraph.graph.managed.access import DATABASE_NAME
from pkgraph.graph.managed.jars import NEO4J_VERSION
from pkgraph.graph.schema import GRAPH_FORMAT_VERSION
from pkgraph.home import (
    MODELS_DIRECTORY_NAME,
    PRIVATE_DIRECTORY_MODE,
    RUN_MODEL_NAME_PATTERN,
    Home,
    check_format_version,
    delete_partial_files,
    write_atomically,
)
from pkgraph.home_settings import HOME_FORMAT_VERSION, HomeSettings
from pkgraph.knowledge.overrides import TYPES_FILE_NAME
from pkgraph.models.checkpoint import CHECKPOINT_FORMAT
from pkgraph.ranking.rules import RULES_FILE_NAME

FORMAT_VERSIONS = {"backup": 2, "home": HOME_FORMAT_VERSION, "graph": GRAPH_FORMAT_VERSION, "model": CHECKPOINT_FORMAT}
MANIFEST_FILE_NAME = "pkgraph-backup.json"
DUMP_FILE_NAME = f"{DATABASE_NAME}.dump"
HOME_FILE_NAMES = (
    "model.safetensors",
    "customer.key",
    RULES_FILE_NAME,
    TYPES_FILE_NAME,
    "evaluation.json",
    "paper.json",
)
COMPRESSION_LEVEL = 1


@dataclass(frozen=True)
class BackupManifest:
    """The metadata of one backup.

    Attributes:
        neo4j_version: The version of the server that wrote the dump.
        created_at: The time of the backup, in ISO 8601 and UTC.
        settings: The home's settings.
        erasures: The shop's erasures at that time. A backup of format 1 has none.
    """

    neo4j_version: str
    created_at: str
    settings: HomeSettings
    erasures: frozenset[Erasure]

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        """Return the manifest in a parsed pkgraph-backup.json of any supported format."""
        return cls(
            neo4j_version=document["neo4j"],
            created_at=document["made"],
            settings=HomeSettings.from_json(document["settings"]),
            erasures=frozenset(erasure_log.parse_erasures(document.get("erasures", ()))),
        )

    def to_json(self) -> dict[str, Any]:
        """Return the JSON object for pkgraph-backup.json, with the current format versions."""
        return {
            "formats": FORMAT_VERSIONS,
            "neo4j": self.neo4j_version,
            "made": self.created_at,
            "settings": self.settings.to_json(),
            "erasures": erasure_log.serialize_erasures(self.erasures),
        }


def list_home_files(home: Home) -> list[Path]:
    """Return the existing files of `home` that a backup includes and a restore replaces."""
    top_level_paths = [home.path / name for name in HOME_FILE_NAMES]
    return [path for path in top_level_paths if path.exists()] + home.list_run_model_paths()


def write_backup(home: Home, dump_path: Path, path: Path) -> None:
    """Write an archive, verify its checksums, and only then move it to `path`.

    Args:
        home: The home whose settings and files are included.
        dump_path: Neo4j's dump of the database.
        path: The destination.

    Raises:
        DatabaseError: A member of the new archive failed its checksum.
    """
    settings = home.read_settings()
    manifest = BackupManifest(
        neo4j_version=NEO4J_VERSION,
        created_at=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        settings=settings,
        erasures=frozenset(erasure_log.read_erasures(home, settings.shop_id)),
    )
    delete_partial_files(path)
    with write_atomically(path) as file:
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            archive.writestr(MANIFEST_FILE_NAME, json.dumps(manifest.to_json(), indent=2))
            archive.write(dump_path, DUMP_FILE_NAME)
            for file_path in list_home_files(home):
                member_name = file_path.relative_to(home.path).as_posix()
                archive.write(file_path, member_name, zipfile.ZIP_DEFLATED, COMPRESSION_LEVEL)
        with zipfile.ZipFile(file) as archive:
            if corrupt_member := archive.testzip():
                raise DatabaseError(
                    f"{corrupt_member} failed its checksum in the new backup, so {path} was not changed."
                )


def read_manifest(path: Path) -> BackupManifest:
    """Return the manifest of the backup at `path`.

    Raises:
        InputError: The file does not exist, or is not a valid backup.
        StateError: A newer release wrote the backup.
    """
    with _open_archive(path) as archive:
        document = json.loads(archive.read(MANIFEST_FILE_NAME))
        for component, max_version in FORMAT_VERSIONS.items():
            check_format_version(f"The {component} in {path}", document["formats"][component], max_version)
        return BackupManifest.from_json(document)


def list_backups(directory: Path, pattern: str = "*.zip") -> dict[Path, BackupManifest]:
    """Return the manifest of each readable backup in `directory` that matches the glob `pattern`, oldest first."""
    manifests = {}
    for path in directory.glob(pattern):
        with suppress(PkgraphError, OSError):
            manifests[path] = read_manifest(path)
    return {path: manifests[path] for path in sorted(manifests, key=lambda path: (manifests[path].created_at, path))}


def verify_backup(path: Path, manifest: BackupManifest) -> None:
    """Check that the backup at `path`, whose manifest is `manifest`, can be restored.

    Raises:
        InputError: The dump is missing, or a member fails its checksum.
        StateError: A newer Neo4j wrote the dump.
    """
    with _open_archive(path) as archive:
        if _parse_minor_version(manifest.neo4j_version) > _parse_minor_version(NEO4J_VERSION):
            raise StateError(
                f"{path} is from Neo4j {manifest.neo4j_version}, newer than {NEO4J_VERSION}. Upgrade pkgraph."
            )
        archive.getinfo(DUMP_FILE_NAME)
        if corrupt_member := archive.testzip():
            raise zipfile.BadZipFile(f"The checksum of {corrupt_member} is wrong.")


def extract_backup(path: Path, directory: Path) -> None:
    """Extract the dump and the home's files from the backup at `path` into `directory`. Other members are ignored."""
    with zipfile.ZipFile(path) as archive:
        for member_name in filter(_is_allowed_member, set(archive.namelist())):
            destination = directory / member_name
            destination.parent.mkdir(mode=PRIVATE_DIRECTORY_MODE, exist_ok=True)
            with archive.open(member_name) as member, write_atomically(destination) as file:
                shutil.copyfileobj(member, file)


def _is_allowed_member(member_name: str) -> bool:
    if member_name in (DUMP_FILE_NAME, *HOME_FILE_NAMES):
        return True
    directory_name, _, file_name = member_name.partition("/")
    return directory_name == MODELS_DIRECTORY_NAME and RUN_MODEL_NAME_PATTERN.fullmatch(file_name) is not None


@contextmanager
def _open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a backup, and convert the block's parsing errors to `InputError`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a backup that `pkgraph db backup` wrote.") from error


def _parse_minor_version(version: str) -> list[int]:
    return [int(number) for number in version.split(".")[:2]]
