"""Snapshots of the graph after a load, so that several tests can share one load."""

import io
import logging
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from pkgraph import Shop
from pkgraph.graph.client import GraphClient


@dataclass(frozen=True)
class LoadSnapshot:
    """The summary and the log of one load, and the products and edges in the graph after it."""

    summary: pd.DataFrame
    log_text: str
    products: dict
    edges: list

    def get_product_values(self, property_name):
        """Return one property of every product, by product id."""
        return {product_id: properties.get(property_name) for product_id, properties in self.products.items()}

    def get_edges(self, edge_type="COMPLEMENT", property_name="support"):
        """Return one property of every edge of `edge_type`, by (source, target)."""
        edges = [edge for edge in self.edges if edge["type"] == edge_type]
        values = {(edge["source"], edge["target"]): edge["properties"].get(property_name) for edge in edges}
        assert len(values) == len(edges)
        return values


@dataclass(frozen=True)
class ShopScenario:
    """An empty shop for a fixture of module scope, with a temporary directory for its input files."""

    shop: Shop
    graph: GraphClient
    directory: Path

    def write_file(self, name, text):
        """Write an input file and return its path."""
        path = self.directory / name
        path.write_bytes(text.encode())
        return path

    def load_inputs(self, *inputs, **options):
        """Run `Shop.load` and return a snapshot of its result."""
        with _capture_log() as log_stream:
            summary = self.shop.load(*inputs, **options)
        products = self.graph.execute_read("MATCH (p:Product) RETURN p.id AS id, properties(p) AS properties")
        edges = self.graph.execute_read(
            "MATCH (a)-[r]->(b) RETURN type(r) AS type, properties(r) AS properties, "
            "coalesce(a.id, a.text, a.path) AS source, coalesce(b.id, b.path) AS target"
        )
        return LoadSnapshot(summary, log_stream.getvalue(), {row["id"]: row["properties"] for row in products}, edges)


@contextmanager
def open_scenario(connection_config, tmp_path_factory):
    """Empty the test database and yield a scenario with a new home."""
    directory = tmp_path_factory.mktemp("scenario")
    with closing(GraphClient(connection_config)) as graph, pytest.MonkeyPatch.context() as monkeypatch:
        graph.execute_write("MATCH (n) DETACH DELETE n")
        monkeypatch.setenv("NEO4J_URI", connection_config.uri)
        monkeypatch.setenv("NEO4J_PASSWORD", connection_config.password)
        monkeypatch.setenv("PKGRAPH_HOME", str(directory / "home"))
        with Shop() as shop:
            yield ShopScenario(shop, graph, directory)


@contextmanager
def _capture_log():
    logger = logging.getLogger("pkgraph")
    previous_level = logger.level
    handler = logging.StreamHandler(io.StringIO())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield handler.stream
    finally:
        logger.setLevel(previous_level)
        logger.removeHandler(handler)
