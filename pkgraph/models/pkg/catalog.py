"""The catalog features of the PKG model's products, and the embeddings that they sum to. It imports no torch."""

from functools import cached_property

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.sparse import Matrix
from pkgraph.models.checkpoint import Checkpoint

PRICE_BANDS_PER_DOUBLING = 2


class CatalogFeatures:
    """The edges from each product to its words, its categories and their ancestors, its brand and its price band.

    Args:
        dataset: The shop's data.

    Attributes:
        node_ids: For each node type with an embedding table, the id of each node.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        traits = _extract_traits(dataset.products)
        trait_indices, trait_ids = pd.factorize(traits["name"], sort=True)
        self._trait_edges = (traits["product_index"].to_numpy(), trait_indices)
        self.node_ids = {
            "product": dataset.get_ids("product"),
            "word": dataset.get_ids("word"),
            "category": dataset.get_ids("category"),
            "trait": trait_ids,
        }

    def list_edges(self, memberships: pd.DataFrame) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return the product indices and the feature indices of each feature type, with the given `memberships`."""
        categories = _add_ancestor_memberships(memberships, self._dataset)
        words = self._dataset.product_words
        return {
            "category": (categories["product_index"].to_numpy(), categories["category_index"].to_numpy()),
            "word": (words["product_index"].to_numpy(), words["word_index"].to_numpy()),
            "trait": self._trait_edges,
        }


class ProductEncoder:
    """The embeddings of a dataset's nodes under a trained model. A new product is represented by its features.

    Args:
        checkpoint: The trained model.
        dataset: The training data or a later version of it.
    """

    def __init__(self, checkpoint: Checkpoint, dataset: Dataset) -> None:
        self._checkpoint = checkpoint
        self._memberships = dataset.memberships
        self._catalog = CatalogFeatures(dataset)
        self._embeddings: dict[str, np.ndarray] = {}

    def get_table(self, role: str, node_type: str) -> np.ndarray:
        """Return the table of `role` in the dataset's node order, [nodes, d]. A new node has zeros."""
        node_ids = self._catalog.node_ids[node_type]
        return self._checkpoint.select_rows(f"embeddings.{role}_{node_type}", node_type, node_ids)

    def encode_products(self, role: str) -> np.ndarray:
        """Return the expectation of `PKGModel.encode_products` over the sampled features, [products, d]."""
        if role not in self._embeddings:
            embeddings = self.get_table(role, "product")
            for node_type, weights in self._feature_weights.items():
                embeddings += weights @ self.get_table(role, node_type)
            self._embeddings[role] = embeddings
        return self._embeddings[role]

    @cached_property
    def _feature_weights(self) -> dict[str, Matrix]:
        """The [products, features] weights. A sample of m out of n features includes each with probability m / n."""
        settings, node_ids = self._checkpoint.metadata.settings, self._catalog.node_ids
        if settings.features == "ids":
            return {}
        weights = {}
        for node_type, (products, features) in self._catalog.list_edges(self._memberships).items():
            degrees = np.bincount(products)[products]
            values = np.sqrt(np.minimum(degrees, settings.feature_fanouts[node_type])) / degrees
            shape = (len(node_ids["product"]), len(node_ids[node_type]))
            weights[node_type] = sparse.build_matrix(products, features, shape, values)
        return weights


def find_category_ancestors(dataset: Dataset) -> pd.DataFrame:
    """Return the transitive closure of the category tree, as rows of a category `category_index` and its `ancestor`."""
    parents = dataset.categories["parent"].to_numpy()
    levels = [pd.DataFrame({"category_index": np.arange(len(parents)), "ancestor": parents}).query("ancestor >= 0")]
    while len(levels[-1]):
        levels.append(levels[-1].assign(ancestor=parents[levels[-1]["ancestor"]]).query("ancestor >= 0"))
    return pd.concat(levels, ignore_index=True)


def _add_ancestor_memberships(memberships: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    ancestors = (
        memberships.merge(find_category_ancestors(dataset))
        .drop(columns="category_index")
        .rename(columns={"ancestor": "category_index"})
    )
    return (
        pd.concat([memberships, ancestors])[["product_index", "category_index"]]
        .drop_duplicates()
        .sort_values(["product_index", "category_index"])
    )


def _extract_traits(products: pd.DataFrame) -> pd.DataFrame:
    """Return each product's brand and price band, as rows of `product_index` and `name`."""
    prices = products["price"][products["price"] > 0]
    price_bands = np.floor(PRICE_BANDS_PER_DOUBLING * np.log2(prices)).astype(int)
    names = pd.concat(["brand " + products["brand"].dropna().astype(str), "price " + price_bands.astype(str)])
    return names.sort_index(kind="stable").rename("name").rename_axis("product_index").reset_index()
