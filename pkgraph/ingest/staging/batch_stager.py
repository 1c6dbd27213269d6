"""Staging the inputs of one load. Inputs with the same header settle the order of day and month together."""

from collections import defaultdict
from dataclasses import replace

from pkgraph.ingest.id_hashing import IdHasher
from pkgraph.ingest.staging.format_detection import ParseOptions, find_date_orders
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.staging.stager import copy_raw_cells, stage_raw_cells
from pkgraph.ingest.staging.timestamps import DateOrder
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.formats.raw_table import normalize_header
from pkgraph.loaders.plain import Source


class BatchStager:
    """Stages each source at once, except one with ambiguous dates, whose text is kept until all have been read.

    Args:
        workspace: Receives the tables.
        hasher: Hashes the customer and session ids.
    """

    def __init__(self, workspace: Workspace, hasher: IdHasher) -> None:
        self._workspace = workspace
        self._hasher = hasher
        self._staged_inputs: dict[int, StagedInput] = {}
        self._deferred_sources: dict[int, tuple[Source, ParseOptions]] = {}
        self._date_orders_by_header: dict[frozenset[str], set[DateOrder]] = defaultdict(set)

    def add_source(self, source: Source, options: ParseOptions) -> None:
        """Read all rows of `source`.

        Raises:
            InputError: The source cannot be read or parsed under `options`.
        """
        index = len(self._staged_inputs) + len(self._deferred_sources)
        copy_raw_cells(self._workspace, source, self._hasher)
        date_orders = None
        if "timestamp" in source.columns and not options.date_order:
            date_orders = find_date_orders(self._workspace)
            self._date_orders_by_header[_get_header_key(source)] |= date_orders or set()
            if date_orders is None:  # either order gives the same result, so a second scan is unnecessary
                options = replace(options, date_order="dmy")
        if date_orders == set():
            self._workspace.execute(f"ALTER TABLE raw RENAME TO deferred_{index}")
            self._deferred_sources[index] = source, options
        else:
            self._staged_inputs[index] = stage_raw_cells(self._workspace, source, f"input_{index}", options)

    def finish_staging(self) -> list[StagedInput]:
        """Stage the deferred sources, and return all staged inputs in the order in which they were added.

        Raises:
            InputError: A deferred source cannot be parsed, or its dates remain ambiguous.
        """
        for index, (source, options) in self._deferred_sources.items():
            date_orders = self._date_orders_by_header[_get_header_key(source)]
            date_order = next(iter(date_orders)) if len(date_orders) == 1 else source.date_order
            self._workspace.execute(f"ALTER TABLE deferred_{index} RENAME TO raw")
            options = replace(options, date_order=date_order)
            self._staged_inputs[index] = stage_raw_cells(self._workspace, source, f"input_{index}", options)
        return [staged for _, staged in sorted(self._staged_inputs.items())]


def _get_header_key(source: Source) -> frozenset[str]:
    return frozenset(map(normalize_header, source.raw_table.titles))
