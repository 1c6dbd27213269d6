"""A dataset as PyG's `HeteroData`, for models that users write."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import StandardScaler
from torch_geometric.data import HeteroData

from pkgraph.data.dataset import Dataset
from pkgraph.features.counts import SessionCounts
from pkgraph.features.extractor import PAIR_RELATIONS
from pkgraph.relations import SESSION_RELATIONS

HASHED_TEXT_DIMENSIONS = 256
MIN_PAIR_SHOPPERS = 2
MICROSECONDS_PER_SECOND = 10**6
TEXT_NODE_TYPES = ("category", "word", "brand", "product_type", "family")  # their ids are text that has a meaning

# Each edge's `source` and `target`, and optionally its `edge_weight`, `time` (in microseconds) and `lift`. A product is
# given by its index, and any other node by its id.
EdgeTables = dict[tuple[str, str, str], pd.DataFrame]


class NodeIds:
    """The ids of one node type, in index order. Indexing takes an integer, a slice, an array or a tensor.

    PyG would treat a list or an array as a node feature, and its loaders fail on text.
    """

    def __init__(self, ids: Iterable[object]) -> None:
        self._ids = np.array([str(node_id) for node_id in ids], object)

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __getitem__(self, index: Any) -> Any:
        return self._ids[index.cpu().numpy() if isinstance(index, torch.Tensor) else index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._ids, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"[{len(self)}]"

    def tolist(self) -> list[str]:
        """Return the ids as a list."""
        return list(self._ids)


def build_hetero_data(dataset: Dataset) -> HeteroData:
    """Return the graph of `dataset`. It shares no memory with it, and has nothing that a split has held out.

    Every product is a node. Any other node exists only if it has an edge, and a type only if it is not empty.
    """
    tables = _build_pair_edges(dataset) | _build_session_edges(dataset) | _build_catalog_edges(dataset)
    tables = {edge_type: edges for edge_type, edges in tables.items() if len(edges)}
    endpoints: dict[str, list[pd.Series]] = {}
    for (source_type, _, target_type), edges in tables.items():
        endpoints.setdefault(source_type, []).append(edges["source"])
        endpoints.setdefault(target_type, []).append(edges["target"])
    endpoints.pop("product", None)
    node_keys = {"product": pd.RangeIndex(len(dataset.products))}

    graph = HeteroData()
    graph["product"].update(_build_product_attributes(dataset))
    for node_type, columns in endpoints.items():
        degrees = pd.concat(columns).value_counts().sort_index()
        node_keys[node_type] = degrees.index
        features = [np.log1p(degrees.to_numpy())]
        if node_type in TEXT_NODE_TYPES:
            features.insert(0, _encode_texts(dataset, degrees.index.tolist()))
        graph[node_type].x = _standardize_features(features)
        graph[node_type].node_ids = NodeIds(degrees.index)
    graph.node_ids = {node_type: graph[node_type].node_ids for node_type in graph.node_types}

    for (source_type, name, target_type), edges in tables.items():
        indices = [
            node_keys[source_type].get_indexer(edges["source"]),
            node_keys[target_type].get_indexer(edges["target"]),
        ]
        graph[source_type, name, target_type].update(_build_edge_attributes(indices, edges))
        if name not in PAIR_RELATIONS:
            graph[target_type, f"rev_{name}", source_type].update(_build_edge_attributes(indices[::-1], edges))
    return graph


def _build_product_attributes(dataset: Dataset) -> dict[str, Any]:
    products = dataset.products
    prices = products["price"].to_numpy(float, na_value=np.nan)
    counts = [
        np.bincount(lines["product_index"], minlength=len(products)) for lines in (dataset.purchases, dataset.views)
    ]
    features = [
        _encode_texts(dataset, products["title"].astype("str").fillna("").tolist()),
        np.log1p(np.column_stack([np.nan_to_num(prices).clip(0), *counts])),
    ]
    return {
        "x": _standardize_features(features),
        "price": torch.tensor(prices, dtype=torch.float32),
        "available": torch.tensor(products["available"].to_numpy(bool)),
        "node_ids": NodeIds(products["id"]),
    }


def _standardize_features(columns: list[np.ndarray]) -> torch.Tensor:
    """Return `columns` as one float32 matrix, in which each column has mean 0, and variance 1 unless it is constant."""
    return torch.from_numpy(StandardScaler(copy=False).fit_transform(np.column_stack(columns)).astype(np.float32))


def _encode_texts(dataset: Dataset, texts: list[str]) -> np.ndarray:
    """Return the encoder's unit vectors of `texts`, or without an encoder those of their hashed character trigrams."""
    if encoder := dataset.knowledge.encoder:
        return encoder.encode_texts(texts)
    vectorizer = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), n_features=HASHED_TEXT_DIMENSIONS)
    return np.asarray(vectorizer.transform(texts).toarray())


def _build_edge_attributes(indices: list[np.ndarray], edges: pd.DataFrame) -> dict[str, torch.Tensor]:
    weights = np.broadcast_to(edges.get("edge_weight", 1), len(edges))
    times = np.broadcast_to(edges.get("time", 0), len(edges))
    attributes = {
        "edge_index": torch.tensor(np.stack(indices), dtype=torch.int64),
        "edge_weight": torch.tensor(weights, dtype=torch.float32),
        "time": torch.tensor(times // MICROSECONDS_PER_SECOND, dtype=torch.int64),
    }
    if "lift" in edges:
        attributes["lift"] = torch.tensor(edges["lift"].to_numpy(), dtype=torch.float32)
    return attributes


def _build_edges(sources: Any, targets: Any, **attributes: Any) -> pd.DataFrame:
    columns = {"source": sources, "target": targets, **attributes}
    return pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})


def _build_pair_edges(dataset: Dataset) -> EdgeTables:
    """Return the counted and the supplied pairs. They take the latest time, since a count spans all sessions."""
    last_time = max(
        frame["time"].to_numpy().max(initial=0) for frame in (dataset.purchases, dataset.views, dataset.links)
    )
    tables = {}
    for relation in PAIR_RELATIONS:
        pairs = dataset.get_supplied_links(relation).assign(lift=0.0)
        if relation in SESSION_RELATIONS and len(dataset.get_session_lines(relation)):
            pairs = pd.concat([pairs, _count_pairs(dataset, relation)])
        pairs = pairs.groupby(["source_index", "target_index"], as_index=False).sum()
        tables["product", relation, "product"] = _build_edges(
            pairs["source_index"], pairs["target_index"], edge_weight=pairs["weight"], lift=pairs["lift"]
        ).assign(time=last_time)
    return tables


def _count_pairs(dataset: Dataset, relation: str) -> pd.DataFrame:
    lines = dataset.get_session_lines(relation)
    counts = SessionCounts(lines, len(dataset.products), dataset.get_aggregated_counts(relation))
    pairs = counts.pairs[counts.pairs["support"] >= MIN_PAIR_SHOPPERS]
    sources, targets = pairs["source_index"].to_numpy(), pairs["target_index"].to_numpy()
    lifts = pairs["sessions"] / counts.product_support[sources] / counts.product_support[targets] * counts.session_count
    return pairs[["source_index", "target_index"]].assign(weight=pairs["support"], lift=lifts)


def _build_session_edges(dataset: Dataset) -> EdgeTables:
    """Return the edges of orders, visits and searches. A session or a customer is identified only by its index."""
    tables = {}
    for node_type, line_name, customer_name, lines in (
        ("order", "contains", "placed", dataset.purchases),
        ("visit", "viewed", "made", dataset.views),
    ):
        tables[node_type, line_name, "product"] = _build_edges(
            lines["session"], lines["product_index"], time=lines["time"]
        )
        customer_lines = lines[lines["shopper"].isin(dataset.customers["shopper"])]
        sessions = customer_lines.groupby(["shopper", "session"], as_index=False)["time"].min()
        tables["customer", customer_name, node_type] = _build_edges(
            sessions["shopper"], sessions["session"], time=sessions["time"]
        )
    clicks = dataset.clicks.merge(dataset.query_words, on="query").groupby(["word_index", "product_index"])
    searches = clicks.agg(edge_weight=("shopper", "nunique"), time=("time", "max")).reset_index()
    tables["word", "search", "product"] = _build_edges(
        dataset.get_ids("word")[searches["word_index"]], searches["product_index"], **searches[["edge_weight", "time"]]
    )
    return tables


def _build_catalog_edges(dataset: Dataset) -> EdgeTables:
    words = dataset.product_words.drop_duplicates(["word_index", "product_index"])
    memberships, category_ids = dataset.memberships, dataset.get_ids("category")
    subcategories = dataset.categories[dataset.categories["parent"] >= 0]
    brands = dataset.products["brand"].dropna()
    families = dataset.knowledge.families
    family_members = np.flatnonzero(families.indices >= 0)
    return {
        ("word", "describe", "product"): _build_edges(
            dataset.get_ids("word")[words["word_index"]], words["product_index"]
        ),
        ("product", "is_a", "category"): _build_edges(
            memberships["product_index"], category_ids[memberships["category_index"]]
        ),
        ("category", "is_a", "category"): _build_edges(subcategories["id"], category_ids[subcategories["parent"]]),
        ("product", "has_brand", "brand"): _build_edges(brands.index, brands),
        ("product", "in_family", "family"): _build_edges(
            family_members, np.array(families.names, object)[families.indices[family_members]]
        ),
        **_build_type_edges(dataset),
    }


def _build_type_edges(dataset: Dataset) -> EdgeTables:
    type_graph = dataset.knowledge.type_graph
    names, parents = type_graph.types["name"].to_numpy(), type_graph.types["parent"].to_numpy()
    products = dataset.knowledge.product_types.query("type_index >= 0")
    used_types = np.unique(products["type_index"]).tolist()
    node_types = {node for index in used_types for node in (index, *type_graph.ancestors[index])}
    child_types = [index for index in sorted(node_types) if parents[index] >= 0]
    links = type_graph.inherit_links(used_types, used_types)
    return {
        ("product", "has_type", "product_type"): _build_edges(
            products.index, names[products["type_index"]], edge_weight=products["confidence"]
        ),
        ("product_type", "kind_of", "product_type"): _build_edges(names[child_types], names[parents[child_types]]),
        ("product_type", "goes_with", "product_type"): _build_edges(names[links["source"]], names[links["target"]]),
    }
