"""Neo4j's offline import, which populates a new store several times as fast as transactions do."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pkgraph.graph.managed.access import DATABASE_NAME
from pkgraph.graph.managed.jvm import MEGABYTE
from pkgraph.graph.managed.server import ManagedServer
from pkgraph.graph.schema import EdgeType, NodeType

MIN_EDGE_COUNT = 200_000  # below this, the importer's start-up time exceeds what it saves
STRING_TYPES = (pa.string(), pa.large_string())
TIMESTAMP_TYPE = pa.timestamp("us")  # in UTC
IMPORT_TYPE_NAMES = {
    **dict.fromkeys(STRING_TYPES, "string"),
    pa.int64(): "long",
    pa.float64(): "double",
    pa.bool_(): "boolean",
    TIMESTAMP_TYPE: "datetime",
}


def select_scalar_columns(table: pa.Table) -> pa.Table:
    """Return `table` without its list columns, since the importer cannot escape its array delimiter."""
    return table.select([field.name for field in table.schema if not pa.types.is_list(field.type)])


def import_tables(directory: Path, nodes: dict[NodeType, pa.Table], edges: Iterable[tuple[EdgeType, pa.Table]]) -> Path:
    """Build a server's data directory from tables that have only scalar columns.

    Args:
        directory: An empty working directory.
        nodes: The properties of each node type, including its key.
        edges: Batches of `source`, `target` and properties, each with its edge type.

    Returns:
        The new data directory, inside `directory`.

    Raises:
        DatabaseError: The import failed.
    """
    writer = _ImportFileWriter(directory)
    id_offsets = {}
    next_id = 0
    for node_type, table in nodes.items():
        id_offsets[node_type] = next_id
        properties = table.append_column("pkgraph", pa.repeat(True, len(table)))
        writer.write_file(f"--nodes={node_type.label}", {":ID": next_id + np.arange(len(table))}, properties)
        next_id += len(table)

    def look_up_node_ids(node_type: NodeType, keys: pa.ChunkedArray) -> np.ndarray:
        return np.asarray(id_offsets[node_type] + pc.index_in(keys, nodes[node_type][node_type.key]).to_numpy())

    for edge_type, table in edges:
        start_ids = look_up_node_ids(edge_type.source, table["source"])
        end_ids = look_up_node_ids(edge_type.target, table["target"])
        if edge_type.is_reversed:
            start_ids, end_ids = end_ids, start_ids
        id_columns = {":START_ID": start_ids, ":END_ID": end_ids}
        writer.write_file(f"--relationships={edge_type.type}", id_columns, table.drop(["source", "target"]))

    server = ManagedServer(directory)
    server.run_admin_command("database", "import", "full", DATABASE_NAME, "--bad-tolerance=0", *writer.build_options())
    return server.data_directory


def _format_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return timestamps as ISO 8601 text, and any other `column` unchanged. Arrow's CSV omits the "T" and the zone."""
    if column.type != TIMESTAMP_TYPE:
        return column
    return pc.replace_substring_regex(column.cast(pa.string()), "(.+) (.+)", r"\1T\2Z")


class _ImportFileWriter:
    """Writes the importer's CSV files, and collects the command-line options that they require."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._file_options: list[str] = []
        # A larger buffer and multiline parsing are both slow, so they are requested only if the data needs them.
        self._buffer_size = MEGABYTE
        self._has_multiline_fields = False

    def write_file(self, option: str, id_columns: dict[str, np.ndarray], properties: pa.Table) -> None:
        """Write one CSV file for `option`, without all-null columns. An empty table gets no file."""
        row_count = len(next(iter(id_columns.values())))
        if not row_count:
            return
        fields = [field for field in properties.schema if properties[field.name].null_count < row_count]
        property_columns = {
            f"{field.name}:{IMPORT_TYPE_NAMES[field.type]}": _format_column(properties[field.name]) for field in fields
        }
        file_name = f"{len(self._file_options)}.csv"
        csv.write_csv(pa.table(id_columns | property_columns), self._directory / file_name)
        self._file_options.append(f"{option}={file_name}")

        string_columns = [properties[field.name] for field in fields if field.type in STRING_TYPES]
        max_row_bytes = sum(pc.max(pc.binary_length(column)).as_py() for column in string_columns)
        self._buffer_size = max(self._buffer_size, MEGABYTE + 2 * max_row_bytes)  # escaping doubles each quote
        if any(pc.any(pc.match_substring_regex(column, "[\r\n]")).as_py() for column in string_columns):
            self._has_multiline_fields = True

    def build_options(self) -> list[str]:
        """Return the importer's options for the files written so far."""
        return [
            "--id-type=actual",
            f"--multiline-fields={self._has_multiline_fields}",
            f"--read-buffer-size={self._buffer_size}",
            *self._file_options,
        ]
