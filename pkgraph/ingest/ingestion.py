"""The steps from inputs to staged tables, and to a dataset. None of them needs Neo4j."""

from collections.abc import Sequence

from pkgraph.data.dataset import Dataset
from pkgraph.ingest.dataset_builder import build_dataset
from pkgraph.ingest.id_hashing import IdHasher
from pkgraph.ingest.merging.load_merge import merge_load
from pkgraph.ingest.staging.batch_stager import BatchStager
from pkgraph.ingest.staging.format_detection import ParseOptions
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace, open_workspace
from pkgraph.loaders.inputs import TableInput, open_sources
from pkgraph.loaders.mapping import ColumnMappings

_TRANSIENT_HASHING_KEY = "no secret"  # for a workspace that is never stored


def stage_inputs(
    workspace: Workspace,
    inputs: Sequence[TableInput],
    parse_options: ParseOptions | Sequence[ParseOptions],
    column_mappings: ColumnMappings | None = None,
    hasher: IdHasher | None = None,
) -> list[StagedInput]:
    """Read and parse inputs into workspace tables.

    Args:
        workspace: Receives the tables.
        inputs: File paths or frames.
        parse_options: One value for all inputs, or one for each.
        column_mappings: The `--map` options.
        hasher: Hashes the ids. The default has a fixed key, so its workspace must not be stored.

    Returns:
        One staged input for each file or frame, or for each recognised sheet of a workbook or file of an archive.

    Raises:
        InputError: An input cannot be recognised or parsed.
    """
    hasher = hasher or IdHasher(lambda: _TRANSIENT_HASHING_KEY)
    stager = BatchStager(workspace, hasher)
    for index, table_input in enumerate(inputs):
        options = parse_options if isinstance(parse_options, ParseOptions) else parse_options[index]
        with open_sources(table_input, options.encoding, index + 1, column_mappings) as sources:
            for source in sources:
                stager.add_source(source, options)
    return stager.finish_staging()


def drop_staged_tables(workspace: Workspace, staged_inputs: list[StagedInput]) -> None:
    """Drop the tables of `staged_inputs` to free their memory."""
    for staged in staged_inputs:
        workspace.execute(f"DROP TABLE {staged.table}")


def build_dataset_from_inputs(*inputs: TableInput) -> Dataset:
    """Return the dataset that a graph loaded from `inputs` would yield, without using Neo4j."""
    with open_workspace() as workspace:
        merge_load(workspace, stage_inputs(workspace, inputs, ParseOptions()), load=1)
        return build_dataset(workspace)
