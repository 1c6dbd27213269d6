"""The input of P-Companion: each product's catalog features and type."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor

from pkgraph.config import ModelSettings
from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.models.p_companion.model import PCompanion
from pkgraph.models.pkg.graph import TrainingGraph
from pkgraph.models.pkg.task import FEATURE_NODE_TYPES, get_feature_edge_type

UNCATEGORIZED_TYPE = ""


class CatalogFeatures:
    """The features and the type of each product.

    Args:
        dataset: The shop's data.
        device: The device of the model.

    Attributes:
        features: The sparse feature matrix, [products, features].
        types: The type index of each product. The last type is that of products without a category.
        node_ids: The id of each "product", "feature" and "type".
    """

    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        graph = TrainingGraph(dataset, ModelSettings())
        blocks = []
        feature_ids = []
        for node_type in FEATURE_NODE_TYPES:
            products, features = graph.data[get_feature_edge_type(node_type)].edge_index
            blocks.append(
                sparse.build_matrix(products, features, (graph.product_count, len(graph.node_ids[node_type])))
            )
            feature_ids += [f"{node_type} {node_id}" for node_id in graph.node_ids[node_type]]
        # A product without catalog features gets its id as its only feature.
        featureless_products = np.flatnonzero(sum(block.getnnz(1) for block in blocks) == 0)
        blocks.append(sparse.transpose_csr(sparse.encode_one_hot(featureless_products, graph.product_count)))
        feature_ids += [f"product {product_id}" for product_id in graph.node_ids["product"][featureless_products]]

        self.features = sp.hstack([sparse.normalize_l2(block) for block in blocks], "csr")
        self.node_ids = {
            "product": dataset.get_ids("product"),
            "feature": pd.Index(feature_ids),
            "type": pd.Index([*graph.node_ids["category"], UNCATEGORIZED_TYPE]),
        }
        self.types = torch.tensor(dataset.primary_categories % len(self.node_ids["type"]), device=device)
        self.device = device

    def create_model(self) -> PCompanion:
        """Return a randomly initialized model for these features and types."""
        return PCompanion(len(self.node_ids["feature"]), len(self.node_ids["type"]), len(self.types))

    def encode_products(self, model: PCompanion, products: Tensor) -> Tensor:
        """Return the embeddings [..., 128] that `model` gives the product indices [...]."""
        rows = self.features[products.flatten().cpu().numpy()]
        indices, offsets, weights = (
            torch.tensor(array, device=self.device) for array in (rows.indices, rows.indptr[:-1], rows.data)
        )
        return model.encode_products(indices, offsets, weights).unflatten(0, products.shape)
