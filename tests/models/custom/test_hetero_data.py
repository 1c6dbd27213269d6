"""The graph that a user's model receives."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.loader.utils import filter_node_store_
from torch_geometric.nn import to_hetero

from examples.graphsage import Encoder
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models.custom.hetero_data import build_hetero_data
from tests.support.shops import build_catalog, build_links, build_orders

FIRST_DAY = pd.Timestamp("2026-01-01", tz="UTC")


@pytest.fixture(scope="module")
def dataset():
    catalog = build_catalog(
        *"ABCD",
        title=["Red tent", "Blue tent", "Tent pegs", "Soap"],
        category=["Camp > Tents", "Camp > Tents", "Camp > Pegs", None],
        brand=["Acme", "Acme", "Bolt", None],
        price=[100, 100, 5, None],
    )
    orders = build_orders("AC", "AC", "BD", first=7001, timestamp=FIRST_DAY, event="purchase")
    orders["customer_id"] = np.repeat(["ann@example.com", "bob@example.com", None], 2)
    views = build_orders("AB", "AB", first=8001, event="view")
    searches = build_orders("A", "A", "A", first=9001, event="search", query=["shelter", "shelter", "zqprivate"])
    links = pd.concat([build_links("substitute", "AB"), build_links("complement", "AC", "BC")])
    return build_dataset_from_inputs(catalog, pd.concat([orders, views, searches]), links)


@pytest.fixture(scope="module")
def hetero_data(dataset):
    return build_hetero_data(dataset)


def read_edge_values(graph, edge_type, attribute="edge_weight"):
    sources, targets = graph[edge_type].edge_index
    pairs = zip(graph.node_ids[edge_type[0]][sources], graph.node_ids[edge_type[2]][targets], strict=True)
    return dict(zip(pairs, graph[edge_type][attribute].tolist(), strict=True))


def test_graph_passes_validation(hetero_data):
    assert hetero_data.validate()


def test_every_node_has_id_and_finite_features(hetero_data):
    assert {"product", "order", "visit", "customer", "word", "category", "brand"} <= set(hetero_data.node_types)
    for node_type, store in hetero_data.node_items():
        assert len(set(hetero_data.node_ids[node_type])) == len(store.node_ids) == len(store.x)
        assert store.x.isfinite().all()


def test_to_hetero_embeds_every_node_type(hetero_data):
    model = to_hetero(Encoder(3), hetero_data.metadata())
    assert model(hetero_data.x_dict, hetero_data.edge_index_dict).keys() == set(hetero_data.node_types)


def test_node_ids_survive_loader_filtering(hetero_data):
    batch = hetero_data.clone().to("cpu")
    filter_node_store_(batch["product"], batch["product"], torch.tensor([2]))
    assert (len(batch["product"].x), batch["product"].node_ids[torch.tensor([2])].tolist()) == (1, ["C"])


def test_complement_weight_sums_shoppers_and_supplied_links(hetero_data):
    weights = read_edge_values(hetero_data, ("product", "complement", "product"))
    assert weights == {("A", "C"): 3, ("C", "A"): 2, ("B", "C"): 1}


def test_complement_lift_is_zero_for_supplied_pair(hetero_data):
    lifts = read_edge_values(hetero_data, ("product", "complement", "product"), "lift")
    assert lifts == {("A", "C"): 1.5, ("C", "A"): 1.5, ("B", "C"): 0}


@pytest.mark.parametrize("edge_type", [("order", "contains", "product"), ("product", "complement", "product")])
def test_edge_time_is_in_unix_seconds(hetero_data, edge_type):
    assert set(hetero_data[edge_type].time.tolist()) == {FIRST_DAY.timestamp()}


def test_reverse_edges_mirror_forward_edges(hetero_data):
    forward_edges = hetero_data["order", "contains", "product"].edge_index
    assert torch.equal(hetero_data["product", "rev_contains", "order"].edge_index, forward_edges.flip(0))


def test_search_edges_omit_private_query(hetero_data):
    assert read_edge_values(hetero_data, ("word", "search", "product")) == {("shelter", "A"): 2}


def test_node_ids_contain_no_customer_or_order_id(dataset, hetero_data):
    text = " ".join(node_id for ids in hetero_data.node_ids.values() for node_id in ids)
    assert not [secret for secret in ("example.com", "7001", *dataset.customers["customer"]) if secret in text]


def test_graph_without_catalog_or_encoder_has_finite_features(monkeypatch):
    monkeypatch.setenv("PKGRAPH_ENCODER", "none")
    graph = build_hetero_data(build_dataset_from_inputs(build_orders("AB")))
    assert graph.node_types == ["product", "order"]
    assert graph["product"].x.isfinite().all()
