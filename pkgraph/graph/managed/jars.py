"""The download of Neo4j Community's jars. They are GPL-3.0, so they are fetched on first use and never bundled."""

import errno
import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

from filelock import FileLock, Timeout
from jgo.maven import MavenContext

from pkgraph.errors import BusyError, DatabaseError
from pkgraph.progress import format_count, log_info, show_progress
from pkgraph.resources import get_cache_directory

NEO4J_VERSION = "5.26.30"
DOWNLOAD_LOCK_TIMEOUT_SECONDS = 1800
REQUEST_TIMEOUT_SECONDS = 60
DOWNLOAD_THREAD_COUNT = 16


@dataclass(frozen=True)
class Jar:
    """A Maven artifact, as `group:artifact:version[:classifier]`, and its expected SHA-256."""

    coordinates: str
    sha256: str

    @property
    def file_name(self) -> str:
        """The jar's file name in the cache."""
        return self.coordinates.replace(":", "-") + ".jar"

    def matches_checksum(self, path: Path) -> bool:
        """Return whether the file `path` exists and has this jar's SHA-256."""
        return path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def read_jar_manifest() -> list[Jar]:
    """Return the jars that jars.txt lists."""
    lines = files("pkgraph.graph.managed").joinpath("jars.txt").read_text(encoding="utf-8").splitlines()
    return [Jar(*line.split()) for line in lines if not line.startswith("#")]


def ensure_jar_directory() -> Path:
    """Return the cache directory of verified jars, after downloading any that are missing or corrupt.

    Raises:
        BusyError: Another command's download did not finish within DOWNLOAD_LOCK_TIMEOUT_SECONDS.
        DatabaseError: A download failed.
    """
    cache_directory = get_cache_directory()
    jar_directory = cache_directory / f"neo4j-{NEO4J_VERSION}"
    if not _find_missing_jars(jar_directory):
        return jar_directory  # without the lock, so that a read-only cache works
    jar_directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(cache_directory / "download.lock").acquire(DOWNLOAD_LOCK_TIMEOUT_SECONDS)
    except Timeout:
        raise BusyError(
            f"Another pkgraph command is still downloading Neo4j into {jar_directory}. Try again later."
        ) from None
    with lock:
        if missing_jars := _find_missing_jars(jar_directory):
            file_count = format_count(len(missing_jars), "file")
            log_info(f"Fetching Neo4j Community {NEO4J_VERSION} (GPL-3.0, {file_count}) into {jar_directory}")
            mirror_url = find_mirror_url()
            maven = MavenContext(
                repo_cache=jar_directory / "partial",
                remote_repos={"mirror": mirror_url} if mirror_url else None,
                timeout=REQUEST_TIMEOUT_SECONDS,
            )
            download_jars(missing_jars, jar_directory, maven)
    return jar_directory


def find_mirror_url() -> str | None:
    """Return PKGRAPH_MAVEN_URL, or else the mirror of Maven Central in the user's Maven settings, or None."""
    if url := os.environ.get("PKGRAPH_MAVEN_URL"):
        return url.rstrip("/")
    with suppress(OSError, ElementTree.ParseError):
        for mirror in ElementTree.parse(Path.home() / ".m2" / "settings.xml").iterfind(".//{*}mirror"):
            patterns = {pattern.strip() for pattern in mirror.findtext("{*}mirrorOf", "").split(",")}
            if patterns & {"central", "*", "external:*"} and "!central" not in patterns:
                return mirror.findtext("{*}url", "").strip().rstrip("/")
    return None


def download_jars(jars: list[Jar], directory: Path, maven: MavenContext) -> None:
    """Download jars in parallel.

    Args:
        jars: The jars to download.
        directory: The destination. A file is moved there only after its checksum is verified.
        maven: The repositories. Its local cache is deleted before and after the download.

    Raises:
        DatabaseError: A download failed or has the wrong checksum.
    """
    shutil.rmtree(maven.repo_cache, ignore_errors=True)
    with show_progress("Fetching Neo4j", len(jars)) as advance, ThreadPoolExecutor(DOWNLOAD_THREAD_COUNT) as pool:
        for _ in pool.map(partial(_download_jar, directory=directory, maven=maven), jars):
            advance(1)
    shutil.rmtree(maven.repo_cache, ignore_errors=True)


def _find_missing_jars(directory: Path) -> list[Jar]:
    return [jar for jar in read_jar_manifest() if not jar.matches_checksum(directory / jar.file_name)]


def _download_jar(jar: Jar, directory: Path, maven: MavenContext) -> None:
    group, artifact, version, *classifier = jar.coordinates.split(":")
    try:
        path = maven.project(group, artifact).at_version(version).artifact(classifier="".join(classifier)).resolve()
    except (OSError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(directory)) from error
        raise DatabaseError(
            f"Could not download {jar.coordinates} ({type(error).__name__}). "
            "Check the network and try again, set PKGRAPH_MAVEN_URL to a Maven mirror, "
            "or set NEO4J_URI to use a server of your own."
        ) from error
    if not jar.matches_checksum(path):
        raise DatabaseError(f"The download of {jar.coordinates} has the wrong SHA-256 and was discarded. Try again.")
    path.replace(directory / jar.file_name)
