"""The products of the types that go with a product's type, and how well each fits it."""

from functools import cached_property

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.cooccurrence import pack_indices
from pkgraph.data.sparse import Matrix
from pkgraph.features.candidates import rank_within_groups
from pkgraph.features.content import ContentSimilarity
from pkgraph.features.type_relations import NO_LINK
from pkgraph.knowledge.fit.value_sets import AGREE, CONFLICT

MAX_PAIR_COUNT = 6_000_000  # in a larger catalog, each type offers only its best sellers and the source's neighbors
MIN_PRODUCTS_PER_TYPE = 3
MAX_PRODUCTS_PER_LINK = 8

# The weights with which retrieval picks the products of a type.
FIT_WEIGHT = 2
BRAND_WEIGHT = 0.7
TEXT_WEIGHT = 4
PRICE_BAND_WEIGHT = 0.5
SALES_WEIGHT = 0.5


class LinkedProducts:
    """Applies the links between types to products.

    Args:
        similarity: The content of the products.
        sales: [products] The number of orders of each product.
    """

    def __init__(self, similarity: ContentSimilarity, sales: np.ndarray) -> None:
        self._similarity = similarity
        self._types = similarity.types
        self._fit = similarity.knowledge.fit
        self._sales = sales

    def retrieve_targets(self, sources: np.ndarray, text_cosines: Matrix | None = None) -> Matrix:
        """Return [sources, products] weights of the best fitting products of each link, which favor its first ones.

        Args:
            sources: [sources] The source products.
            text_cosines: [sources, products] The cosines, each below 1, of each source's nearest products by text.
        """
        types = self._types
        pairs = sparse.binarize_values(Matrix(types.strengths[types.codes[sources]])) @ self._best_sellers
        if text_cosines is not None:
            pairs = pairs + text_cosines
        rows, targets = sparse.get_row_indices(pairs), pairs.indices
        a = sources[rows]
        fits = self.compare_fit(a, targets)
        links = types.get_pair_values(types.link_rows, a, targets)
        scores = (
            FIT_WEIGHT * fits
            + BRAND_WEIGHT * (self._fit.compare_pairs(a, targets, "brand") == AGREE)
            + TEXT_WEIGHT * (pairs.data % 1)  # the integer part marks a best seller
            - PRICE_BAND_WEIGHT * self.compute_price_band_gaps(a, targets)
            + SALES_WEIGHT * np.log1p(self._sales[targets])
        )
        indices = np.flatnonzero((links != NO_LINK) & (fits != CONFLICT) & ~self._fit.find_conflicts(a, targets))
        ranks = rank_within_groups(scores[indices], rows[indices], links[indices])
        weights = types.get_pair_values(types.strengths, a, targets)[indices] / (ranks + 1)
        return sparse.build_matrix(
            rows[indices], targets[indices], pairs.shape, weights * (ranks < MAX_PRODUCTS_PER_LINK)
        )

    def compare_fit(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return CONFLICT where a pair differs in an attribute that its link names, AGREE where one agrees, or 0."""
        links = self._types.get_pair_values(self._types.link_rows, a, b)
        fits = np.zeros(len(a), np.int8)
        for attribute, is_required in self._required_attributes.items():
            indices = np.flatnonzero(is_required[links] & (fits != CONFLICT))
            if not len(indices):
                continue
            comparisons = self._fit.compare_pairs(a[indices], b[indices], attribute)
            if attribute == "device_model":  # an add-on that is made for one model fits no unnamed one
                is_specific = self._fit.find_device_accessories()[b[indices]]
                comparisons = np.where((comparisons == 0) & is_specific, CONFLICT, comparisons)
            fits[indices] = np.where(comparisons, comparisons, fits[indices])
        return fits

    def compute_price_band_gaps(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the distance, from 0 to 1, between each pair's price percentiles within their own types."""
        return np.asarray(np.abs(self._price_percentiles[a] - self._price_percentiles[b]))

    def explain_pairs(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the reason of each pair's link, with what the products have in common, or "" if it has no link."""
        links = self._types.get_pair_values(self._types.link_rows, a, b)
        reasons = np.append(self._types.links["reason"].to_numpy(object), "")[links]
        is_pending = links != NO_LINK
        for attribute, is_required in [*self._required_attributes.items(), ("brand", None)]:
            indices = np.flatnonzero(is_pending if is_required is None else is_pending & is_required[links])
            if not len(indices):
                continue
            indices = indices[self._fit.compare_pairs(a[indices], b[indices], attribute) == AGREE]
            value_sets = self._fit.read_attribute(attribute).set_indices
            keys = pack_indices(value_sets[a[indices]], value_sets[b[indices]])
            _, first_indices, inverse_indices = np.unique(keys, return_index=True, return_inverse=True)
            clauses = [self._fit.describe_agreement(a[index], b[index], attribute) for index in indices[first_indices]]
            reasons[indices] += np.array([clause and f"; {clause}" for clause in clauses], object)[inverse_indices]
            is_pending[indices] = False
        return np.asarray(reasons)

    @cached_property
    def _required_attributes(self) -> dict[str, np.ndarray]:
        """For each attribute, a mask [links + 1] of the links that name it. The wearer tells least, so it is last."""
        codes, matches = pd.factorize(pd.Series([*self._types.links["match"], ()]))
        attributes = sorted({name for match in matches for name in match}, key=lambda name: (name == "wearer", name))
        return {attribute: np.array([attribute in match for match in matches])[codes] for attribute in attributes}

    @cached_property
    def _price_percentiles(self) -> np.ndarray:
        prices = pd.Series(self._similarity.prices).groupby(self._types.codes)
        return np.asarray(((prices.rank() - 0.5) / prices.transform("count")).fillna(0.5), np.float32)

    @cached_property
    def _best_sellers(self) -> Matrix:
        """[codes, products] The products that each type offers to every source."""
        types = self._types
        link_count = np.count_nonzero(types.strengths, 1)[types.codes].sum()
        limit = max(MAX_PAIR_COUNT // max(link_count, 1), MIN_PRODUCTS_PER_TYPE)
        is_listed = self._similarity.knowledge.catalog["listed"].to_numpy()
        ranks = rank_within_groups(np.where(is_listed, self._sales, -1), types.codes)
        return sparse.scale_columns(sparse.transpose_csr(types.type_matrix), (ranks < limit) & is_listed)
