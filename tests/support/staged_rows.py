"""Stage and merge inputs in a workspace, for tests that need no database."""

from pkgraph.ingest.ingestion import stage_inputs
from pkgraph.ingest.merging.load_merge import merge_load
from pkgraph.ingest.staging.format_detection import ParseOptions
from pkgraph.ingest.workspace import open_workspace
from pkgraph.loaders.inputs import open_sources
from pkgraph.loaders.mapping import ColumnMappings


def read_staged_rows(table_input, columns="product_id, title, price", predicate="skip IS NULL", **parse_options):
    """Return `columns` of the staged rows of `table_input` that meet `predicate`, in file order."""
    with open_workspace() as workspace:
        (staged_input,) = stage_inputs(workspace, [table_input], ParseOptions(**parse_options))
        return workspace.fetch_rows(f"SELECT {columns} FROM {staged_input.table} WHERE {predicate} ORDER BY line")


def merge_inputs(workspace, inputs, load_number=1):
    """Stage `inputs` and merge them into the source tables of `workspace`, without building a derived table."""
    staged_inputs = stage_inputs(workspace, inputs, ParseOptions())
    merge_load(workspace, staged_inputs, load_number)
    for staged_input in staged_inputs:
        workspace.execute(f"DROP TABLE {staged_input.table}")


def read_recognised_rows(path, columns, mapping=()):
    """Return the space-separated `columns` of the rows of `path` that have no fault. A blank cell is None."""
    with open_sources(path, "utf-8", column_mappings=ColumnMappings(list(mapping))) as (source,):
        rows = [row for batch in source.batches for row in batch.to_pylist() if not row["fault"]]
        return [tuple((name in source.columns and row[name]) or None for name in columns.split()) for row in rows]
