"""The lifecycle of one home's managed Neo4j server."""

import json
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from pkgraph import resources
from pkgraph.errors import BusyError, DamageError, DatabaseError
from pkgraph.graph.managed import admin_tool, jvm, store_files
from pkgraph.graph.managed.access import (
    ANY_PORT,
    DATABASE_NAME,
    HOST,
    USERNAME,
    ServerAccess,
    find_free_ports,
    wait_until_ready,
)
from pkgraph.home import PRIVATE_DIRECTORY_MODE, RESTORE_ADVICE, read_json, write_private_text
from pkgraph.progress import log_info

__all__ = ["COMPACTION_DIRECTORY", "CONFIG_TEMPLATE", "DATABASE_NAME", "USERNAME", "ManagedServer"]

STOP_TIMEOUT_SECONDS = 120
NEW_SERVER_TIMEOUT_SECONDS = 10
MAINTENANCE_TIMEOUT_SECONDS = 1800  # for a backup, a restore or a compaction
COMPACTION_DIRECTORY = "compaction"  # the subdirectory of the temporary server that receives the compacted copy
IMPORT_DIRECTORY_PREFIX = "filling-"
MAIN_CLASS = "org.neo4j.server.CommunityEntryPoint"
MIN_FREE_DISK_BYTES = 16 * jvm.MEGABYTE
PAGE_CACHE_MEMORY_DIVISOR = 12
MIN_PAGE_CACHE_MEGABYTES = 64
PASSWORD_BYTES = 16

CONFIG_TEMPLATE = """\
# pkgraph writes this file at every start.
server.default_listen_address={host}
server.bolt.listen_address={host}:{bolt}
server.bolt.advertised_address={host}:{bolt}
server.http.listen_address={host}:{http}
server.http.advertised_address={host}:{http}
dbms.usage_report.enabled=false
client.allow_telemetry=false
server.bolt.telemetry.enabled=false
server.memory.pagecache.size={page_cache}m
server.directories.import=import
db.tx_log.rotation.retention_policy=keep_none
db.tx_log.preallocate=false
# Only a full log file is pruned, and only at a checkpoint.
db.tx_log.rotation.size=2m
db.checkpoint.interval.time=1m
internal.dbms.bolt.netty_server_shutdown_quiet_period=0
# A backup stops the server while its own transaction holds the lock on the graph.
db.shutdown_transaction_end_timeout=100ms
"""


class ManagedServer:
    """A Neo4j server process that keeps all its files in `directory`, and outlives the command that starts it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.access_path = directory / "access.json"
        self.log_path = directory / "console.log"
        self.data_directory = directory / "data"
        self._config_directory = directory / "conf"
        self._staged_data_directory = directory / "data.next"  # complete, and about to replace `data_directory`
        self._first_start_marker = directory / "first-start"  # exists until a new database is ready
        self._home_option = f"--home-dir={directory}"
        self._is_importing = False
        self._lock = FileLock(directory / "start.lock")
        self._attached_process: psutil.Process | None = None

    @property
    def is_new(self) -> bool:
        """Whether the next start creates an empty database."""
        return not self._is_importing and (self._first_start_marker.exists() or not self._has_data())

    @property
    def is_deleted(self) -> bool:
        """Whether the data directory is missing, other than during an unfinished first start or first load."""
        return not self._first_start_marker.exists() and not self._has_data()

    @property
    def recovery_advice(self) -> str:
        """The end of an error message, which names the log files and the restore command."""
        log_paths = f"{self.log_path} and {self.directory / 'logs' / 'debug.log'}"
        return f"See {log_paths}. If they show that {self.data_directory} is damaged: {RESTORE_ADVICE}"

    def describe_full_disk(self) -> str | None:
        """Return an error message if the server's disk is full, or else None."""
        if shutil.disk_usage(self.directory).free >= MIN_FREE_DISK_BYTES:
            return None
        return f"The disk that holds {self.directory} is full. Make room, then run the command again."

    def read_access(self) -> ServerAccess | None:
        """Return the contents of access.json, or None if the file does not exist.

        Raises:
            DamageError: The file cannot be parsed.
        """
        if not self.access_path.exists():
            return None
        try:
            return ServerAccess(**read_json(self.access_path))
        except TypeError:
            raise DamageError(f"{self.access_path} is damaged. {RESTORE_ADVICE}") from None

    def find_process(self) -> psutil.Process | None:
        """Return the running server process, or None. Unlike a PID file, its command line cannot be stale."""
        for process in psutil.process_iter(["name"]):
            if process.info["name"] not in ("java", "java.exe"):
                continue
            with suppress(psutil.Error):
                command = process.cmdline()
                if self._home_option in command or (MAIN_CLASS in command and Path(process.cwd()) == self.directory):
                    return process
        return None

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        """Hold the reentrant file lock that a command needs to start, stop or connect to the server.

        Raises:
            BusyError: The lock wait timed out. The timeout is short if another command is creating the database.
        """
        self.directory.mkdir(mode=PRIVATE_DIRECTORY_MODE, exist_ok=True)
        try:
            acquired_lock = self._lock.acquire(NEW_SERVER_TIMEOUT_SECONDS)
        except Timeout:
            if self.is_new:
                raise BusyError("Another pkgraph command is creating this database. Try again when it ends.") from None
            busy_message = "Another pkgraph command has exclusive access to the database"
            log_info(f"{busy_message}. Waiting up to {MAINTENANCE_TIMEOUT_SECONDS} s.")
            try:
                acquired_lock = self._lock.acquire(MAINTENANCE_TIMEOUT_SECONDS)
            except Timeout:
                raise BusyError(f"{busy_message}. Try again when it ends.") from None
        with acquired_lock:
            yield

    def start(self) -> ServerAccess:
        """Start the server unless it is running, and wait until it accepts connections.

        Returns:
            The server's ports and password.

        Raises:
            DatabaseError: Neo4j did not start.
            DamageError: A store file or access.json is missing or damaged.
        """
        with self.hold_lock():
            if process := self.find_process():
                if self._is_orphaned(process) or self.is_new:
                    # A clean shutdown would write to a directory that was replaced, or is about to be deleted.
                    jvm.stop_process(process, self.directory, timeout=0)
                else:
                    access = self._require_access()
                    if wait_until_ready(process, access):
                        self._attach_to_process(process)
                        return access
                    jvm.stop_process(process, self.directory, STOP_TIMEOUT_SECONDS)
            process = self._launch_process()
            access = self._require_access()
            if not wait_until_ready(process, access):
                raise DatabaseError(self._describe_failure("Neo4j did not start"))
            log_info(f"Neo4j is running at {access.uri}, and stays up until `pkgraph db stop`.")
            self._attach_to_process(process)
            return access

    def stop(self) -> bool:
        """Stop the server, and return whether it was running."""
        with self.hold_lock() if self.directory.exists() else nullcontext():
            process = self.find_process()
            if process:
                timeout = 0 if self._is_orphaned(process) else STOP_TIMEOUT_SECONDS
                jvm.stop_process(process, self.directory, timeout)
                with suppress(OSError, DamageError):
                    store_files.record_sizes(self.data_directory)
        return process is not None

    def kill_after_failure(self) -> str:
        """Kill a server whose database has failed, so that the next start recovers it. Return the error message."""
        message = self._describe_failure("Neo4j could not continue, and restarts with the next command")
        with self.hold_lock():
            # Only the attached process is killed, since a backup may have started another one.
            if self._attached_process and self._attached_process.is_running():
                # On a full disk a clean shutdown never ends, and recovery is necessary in any case.
                jvm.stop_process(self._attached_process, self.directory, timeout=0)
        return message

    def run_admin_command(self, *arguments: str) -> None:
        """Run `neo4j-admin` with `arguments` in the server's directory.

        Raises:
            DatabaseError: The command failed.
        """
        cause = admin_tool.run_admin_tool(self.directory, arguments)
        if cause is not None:
            raise DatabaseError(self.describe_full_disk() or f"Neo4j's `{' '.join(arguments[:2])}` failed: {cause}")

    @contextmanager
    def install_initial_data(self, build_data: Callable[[Path], Path]) -> Iterator[None]:
        """Install a new server's data. If the block raises, the next start discards it.

        Args:
            build_data: Builds the data inside an empty directory, and returns the resulting data directory.
        """
        with self.hold_lock():
            self.stop()
            for stale_directory in self.directory.glob(f"{IMPORT_DIRECTORY_PREFIX}*"):
                shutil.rmtree(stale_directory, ignore_errors=True)
            # The name is unique, since the importer of a killed command may still be writing to an earlier directory.
            with tempfile.TemporaryDirectory(
                prefix=IMPORT_DIRECTORY_PREFIX, dir=self.directory, ignore_cleanup_errors=True
            ) as import_directory:
                new_data_directory = build_data(Path(import_directory))
                self._first_start_marker.touch()
                shutil.rmtree(self.data_directory, ignore_errors=True)
                new_data_directory.replace(self.data_directory)
            self._is_importing = True
            try:
                yield
            finally:
                self._is_importing = False
            self._first_start_marker.unlink()

    def replace_data(self, new_data_directory: Path) -> None:
        """Replace the stopped server's data with `new_data_directory`. After a crash, the next start completes this."""
        self._commit_staged_data()
        new_data_directory.replace(self._staged_data_directory)
        self._commit_staged_data()

    def _commit_staged_data(self) -> None:
        if self._staged_data_directory.exists():
            self._first_start_marker.unlink(missing_ok=True)
            if self.data_directory.exists():
                shutil.rmtree(self.data_directory)
            self._staged_data_directory.replace(self.data_directory)

    def _has_data(self) -> bool:
        return self.data_directory.exists() or self._staged_data_directory.exists()

    def _attach_to_process(self, process: psutil.Process) -> None:
        if not self._is_importing:
            self._first_start_marker.unlink(missing_ok=True)
        self._attached_process = process

    def _is_orphaned(self, process: psutil.Process) -> bool:
        """Return whether the home was deleted or moved while `process` was running."""
        with suppress(psutil.Error):
            return self._home_option not in process.cmdline() or not self._config_directory.exists()
        return True

    def _require_access(self) -> ServerAccess:
        access = self.read_access()
        if access is None:
            raise DamageError(f"{self.access_path}, which stores the database's password, is missing. {RESTORE_ADVICE}")
        return access

    def _describe_failure(self, summary: str) -> str:
        return self.describe_full_disk() or f"{summary}. {self.recovery_advice}"

    def _launch_process(self) -> psutil.Process:
        java_command = jvm.build_command()  # may download the jars, so it runs before any file is changed
        self._commit_staged_data()
        (self.directory / jvm.STOP_FILE_NAME).unlink(missing_ok=True)
        if self.is_new:
            self._first_start_marker.touch()
            shutil.rmtree(self.data_directory, ignore_errors=True)  # Neo4j cannot always recover a partial new store
        store_files.check_sizes(self.data_directory)
        log_info("Starting Neo4j")
        has_users = (self.data_directory / "databases" / "system").exists()
        if has_users:
            access = self._require_access()
        else:
            access = self.read_access() or ServerAccess(ANY_PORT, ANY_PORT, secrets.token_hex(PASSWORD_BYTES))
        self._write_config(access)
        if not has_users:
            self.run_admin_command("dbms", "set-initial-password", access.password)
        arguments = [MAIN_CLASS, self._home_option, f"--config-dir={self._config_directory}", "--console-mode"]
        return jvm.spawn_detached([*java_command, jvm.LAUNCHER_CLASS, *arguments], self.directory, self.log_path)

    def _write_config(self, previous_access: ServerAccess) -> None:
        """Write neo4j.conf and access.json, keeping the previous ports if they are free."""
        bolt_port, http_port = find_free_ports([previous_access.bolt, previous_access.http])
        self._config_directory.mkdir(exist_ok=True)
        (self.directory / "import").mkdir(exist_ok=True)
        memory_megabytes = resources.get_memory_limit() // jvm.MEGABYTE
        page_cache_megabytes = max(memory_megabytes // PAGE_CACHE_MEMORY_DIVISOR, MIN_PAGE_CACHE_MEGABYTES)
        config = CONFIG_TEMPLATE.format(host=HOST, bolt=bolt_port, http=http_port, page_cache=page_cache_megabytes)
        write_private_text(self._config_directory / "neo4j.conf", config)
        access = ServerAccess(bolt_port, http_port, previous_access.password)
        write_private_text(self.access_path, json.dumps(asdict(access), indent=2))
