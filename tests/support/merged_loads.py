"""Helpers for tests that merge loads in a workspace and need no database."""

import os
import time
from contextlib import contextmanager

import pandas as pd

from pkgraph.ingest import ingestion, load_messages, load_summary
from pkgraph.ingest.merging import load_merge
from pkgraph.ingest.staging.format_detection import ParseOptions
from pkgraph.ingest.workspace import open_workspace
from pkgraph.loaders.mapping import ColumnMappings
from pkgraph.pipeline.load_writer import derive_node_tables
from tests.support.platforms import FakeShopify, StoreProduct

SECONDS_PER_DAY = 86_400


class MergedLoads:
    """A workspace into which a test merges a sequence of loads.

    Attributes:
        workspace: The workspace.
        load_count: The number of loads so far.
        summary: The summary of the last load.
        messages: The messages of the last load, one on each line.
    """

    def __init__(self, workspace):
        self.workspace = workspace
        self.load_count = 0
        self.summary = None
        self.messages = ""

    def load(self, *inputs, column_maps=None, parse_options=None, **merge_options):
        """Merge `inputs` as one load, and return self."""
        self.load_count += 1
        mappings = ColumnMappings(list((column_maps or {}).items()))
        staged_inputs = ingestion.stage_inputs(self.workspace, inputs, parse_options or ParseOptions(), mappings)
        load_merge.merge_load(self.workspace, staged_inputs, self.load_count, **merge_options)
        derive_node_tables(self.workspace)
        self.summary = load_summary.summarize_inputs(self.workspace, staged_inputs)
        self.messages = "\n".join(load_messages.list_load_messages(self.workspace, staged_inputs))
        ingestion.drop_staged_tables(self.workspace, staged_inputs)
        return self

    def get_baskets(self, event="purchase"):
        """Return each counted session as the concatenation of its sorted product ids."""
        baskets_sql = f"FROM all_baskets JOIN products USING (product_index) WHERE event = '{event}' GROUP BY session"
        return sorted(self.workspace.fetch_column(f"SELECT string_agg(id, '' ORDER BY id) {baskets_sql}"))

    def get_products(self, column="available"):
        """Return the node property `column` of each product, by id."""
        return dict(
            self.workspace.fetch_rows(f"SELECT id, {column} FROM product_nodes JOIN product_attributes USING (id)")
        )

    def list_unavailable_ids(self):
        """Return the sorted ids of the products that are not available."""
        return sorted(product_id for product_id, is_available in self.get_products().items() if not is_available)


@contextmanager
def open_merged_loads():
    """Yield a `MergedLoads` with an empty workspace."""
    with open_workspace() as workspace:
        yield MergedLoads(workspace)


def set_file_age(path, days):
    """Set the modification time of `path` to `days` ago, and return `path`."""
    modified_time = time.time() - days * SECONDS_PER_DAY
    os.utime(path, (modified_time, modified_time))
    return path


def build_shopify_store(product_count=20):
    """Return a fake store with the products p0, p1, ... in five categories."""
    return FakeShopify(
        *(StoreProduct(f"p{index}", f"Thing{index}", f"Shelf {index % 5}") for index in range(product_count))
    )


def build_order_export(*orders, **columns):
    """Return an events frame. Each order is a tuple of its number, its day in March, its products and its status."""
    rows = [
        (number, product_id, f"2026-03-{day:02} 10:00", status)
        for number, day, basket, status in orders
        for product_id in basket
    ]
    return pd.DataFrame(rows, columns=["session_id", "product_id", "timestamp", "status"]).assign(**columns)
