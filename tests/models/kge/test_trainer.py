"""The triples that a KGE model trains on."""

import pandas as pd
import pytest

from pkgraph.features.cooccurrence_graph import RELATION_GRAPH_DEGREE
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import lifecycle
from pkgraph.models.registry import create_training_config
from tests.support.shops import build_orders


@pytest.mark.quick
def test_relation_graph_keeps_supplied_links_beside_session_edges():
    target_ids = [f"target{index}" for index in range(RELATION_GRAPH_DEGREE + 5)]
    products = pd.DataFrame({"product_id": ["A", "B", "source", *target_ids], "title": "Product"})
    links = pd.DataFrame({"source_id": "source", "target_id": target_ids, "relation": "complement"})
    dataset = build_dataset_from_inputs(products, build_orders(*["AB"] * 3), links)
    config = create_training_config("complex", 0, {"max_examples": 64, "validation": 0})
    example_counts = lifecycle.fit_model(dataset, config, "cpu").metadata.example_counts
    assert example_counts["complement"] == len(links) + len(["AB", "BA"])
