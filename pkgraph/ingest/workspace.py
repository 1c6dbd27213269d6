"""Open the workspace: a DuckDB database that spills to disk and lasts for one command.

Loads write its source tables. Derived tables are built on request, and dropped when one of their inputs changes.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import duckdb
import pyarrow as pa
from filelock import FileLock

from pkgraph import resources
from pkgraph.errors import PkgraphError, get_first_line
from pkgraph.ingest.base_workspace import KEY_RESOLVER_INPUTS, BaseWorkspace
from pkgraph.ingest.derived import registry
from pkgraph.ingest.source_tables import build_schema_sql
from pkgraph.progress import log_info

MAX_IN_MEMORY_ROWS = 20_000_000
# DuckDB's memory limit is an eighth of the system's, raised towards MIN_MEMORY_MIB but never over a third.
MEMORY_DIVISOR = 8
MIN_MEMORY_DIVISOR = 3
MIN_MEMORY_MIB = 1024

_SPILL_PREFIX = "pkgraph-spill-"
_EXHAUSTION_PATTERN = re.compile("memory|allocate|offload|space|could not write|failed to pin", re.IGNORECASE)
_COMMENT_OR_STRING_PATTERN = re.compile(r"--[^\n]*|'[^']*'")
_WRITE_TARGET_PATTERN = re.compile(
    r"\b(?:INSERT(?:\s+OR\s+\w+)?\s+INTO|UPDATE|DELETE\s+FROM|TRUNCATE"
    r"|(?:CREATE(?:\s+OR\s+REPLACE)?|ALTER|DROP)\s+(?:TABLE|VIEW)(?:\s+IF\s+EXISTS)?)\s+(\w+)"
)


def find_written_tables(sql: str) -> set[str]:
    """Return the names of the tables that `sql` creates, changes or drops. Its keywords must be in upper case."""
    return set(_WRITE_TARGET_PATTERN.findall(_COMMENT_OR_STRING_PATTERN.sub("", sql)))


class Workspace(BaseWorkspace):
    """Hold a shop's source tables, and keep the derived tables consistent with them.

    Args:
        connection: The open DuckDB connection.
        spill_directory: The directory for DuckDB's temporary files.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, spill_directory: Path) -> None:
        super().__init__(connection)
        self._spill_directory = spill_directory
        self._batch_row_count = 0
        self._built_tables: list[str] = []  # in dependency order
        self._table_in_progress: str | None = None

    def require(self, *tables: str) -> None:
        """Build the given derived tables and their inputs, except those that are up to date.

        Args:
            tables: The names of derived tables.

        Raises:
            KeyError: If a name is not that of a derived table or a source table.
        """
        if set(tables).issubset(self._built_tables):
            return
        for table in registry.sort_dependencies(tables):
            if table.name in self._built_tables:
                continue
            self._table_in_progress = table.name
            try:
                table.build(self)
            finally:
                self._table_in_progress = None
            self._built_tables.append(table.name)

    def fetch_rows(self, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """Return the result of `sql`, and drop the derived tables that depend on a table that it writes.

        Raises:
            RuntimeError: If `sql` writes a derived table, outside that table's builder.
        """
        written_tables = find_written_tables(sql) - {self._table_in_progress}
        if derived_tables := written_tables & registry.load_derived_tables().keys():
            raise RuntimeError(f"Derived tables are read-only, but a statement writes {sorted(derived_tables)}.")
        rows = super().fetch_rows(sql, **parameters)
        if written_tables:
            self._invalidate_dependents(written_tables)
        return rows

    def execute_with_batch(self, batch: pa.Table, sql: str) -> None:
        """Execute `sql` on `batch`, and move the database to disk once all batches exceed MAX_IN_MEMORY_ROWS."""
        super().execute_with_batch(batch, sql)
        previous_row_count = self._batch_row_count
        self._batch_row_count += batch.num_rows
        if previous_row_count <= MAX_IN_MEMORY_ROWS < self._batch_row_count:
            self._move_to_disk()

    def _invalidate_dependents(self, changed_tables: set[str]) -> None:
        """Drop every built table, and the key resolver, that depends on one of `changed_tables`."""
        if not changed_tables.isdisjoint(KEY_RESOLVER_INPUTS):
            vars(self).pop("key_resolver", None)
        stale_tables = set(changed_tables)
        for name in list(self._built_tables):
            table = registry.load_derived_tables()[name]
            if not stale_tables.isdisjoint(table.inputs):
                stale_tables.add(name)
                self._connection.execute(f"DROP {'VIEW' if table.is_view else 'TABLE'} {name}")
                self._built_tables.remove(name)

    def _move_to_disk(self) -> None:
        """Copy the database to a file, whose compressed tables take under a third of the space of spilled ones."""
        directory = self._spill_directory
        log_info(f"This shop is large. Its workspace is in {directory.parent}, and takes some minutes to build.")
        directory.mkdir(exist_ok=True)
        escaped_path = str(directory / "workspace").replace("'", "''")
        self.execute(f"""
            SET fsync_mode = 'NONE'; SET checkpoint_on_detach = 'DISABLED';
            ATTACH '{escaped_path}' AS on_disk (RECOVERY_MODE no_wal_writes, STORAGE_VERSION 'latest');
            COPY FROM DATABASE memory TO on_disk; USE on_disk; DETACH memory
        """)


@contextmanager
def _reserve_spill_directory() -> Iterator[Path]:
    """Yield a path in a private temporary directory. DuckDB creates it when it first spills."""
    # The directories of killed commands may hold customer ids that were not yet hashed.
    for spill_directory in Path(gettempdir()).glob(f"{_SPILL_PREFIX}*/spill"):
        with suppress(OSError), FileLock(spill_directory.with_name("lock"), blocking=False):
            shutil.rmtree(spill_directory.parent, ignore_errors=True)
    with TemporaryDirectory(prefix=_SPILL_PREFIX) as directory, FileLock(Path(directory, "lock")):
        yield Path(directory, "spill")


def _compute_memory_limit_mib() -> int:
    system_mib = resources.get_memory_limit() // 2**20
    return min(max(system_mib // MEMORY_DIVISOR, MIN_MEMORY_MIB), system_mib // MIN_MEMORY_DIVISOR)


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    """Yield a workspace with empty source tables, and delete its files on exit.

    Raises:
        PkgraphError: If DuckDB runs out of memory or temporary disk space inside the block.
    """
    thread_count = resources.get_thread_count()
    pa.set_cpu_count(min(pa.cpu_count(), thread_count))
    with _reserve_spill_directory() as spill_directory:
        config: dict[str, Any] = {
            "temp_directory": str(spill_directory),
            "memory_limit": f"{_compute_memory_limit_mib()}MiB",
            "autoinstall_known_extensions": False,
            "threads": thread_count,
        }
        with duckdb.connect(config=config) as connection:
            workspace = Workspace(connection, spill_directory)
            workspace.execute(f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; {build_schema_sql()}")
            try:
                yield workspace
            except (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.TransactionException) as error:
                # A commit that runs out of memory or disk raises TransactionException, as other errors do.
                if isinstance(error, duckdb.TransactionException) and not _EXHAUSTION_PATTERN.search(str(error)):
                    raise
                raise PkgraphError(f"Ran out of memory or of temporary disk space: {get_first_line(error)}") from error
