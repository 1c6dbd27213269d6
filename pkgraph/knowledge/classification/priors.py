"""What the other products of a catalog say about a product's type.

A candidate's vote is its probability in the previous round. No product votes for itself.
"""

import numpy as np
import pandas as pd

SMOOTHING_COUNT = 5  # the products that the catalog's shares count for in a category, and even shares in the catalog
MAX_COMMON_SHARE = 0.15  # a department with the common share has the prior 0
COMMON_SHARE_RATIO = 0.5  # the common share relative to that of a typical product's department, if that is lower
RARE_SHARE_RATIO = 1 / 15  # a department with this ratio to the common share has the prior -1
DOMINANCE_WEIGHT = 0.2  # per unit of the logarithm of the ratio between two common departments' shares

AGREEMENT_SMOOTHING_COUNT = 2
UNTYPED_VOTE = 0.5  # how far an untyped product counts against a category's agreement
MIN_AGREEMENT = 0.5  # from this share, a type is a candidate for every product of the category
MAX_CATEGORY_SHARE = 0.8  # a category with more of the catalog's products says nothing about them


class CatalogPriors:
    """The priors of a catalog whose products have the primary category paths `categories`, or ""."""

    def __init__(self, categories: list[str]) -> None:
        self._categories, paths = pd.factorize(np.array(categories, object))
        self._sizes = np.bincount(self._categories)
        self._is_informative = (paths != "") & (self._sizes <= MAX_CATEGORY_SHARE * len(categories))

    def compute_department_priors(self, products: np.ndarray, departments: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """Return the prior of each candidate, from 0 down to about -1 if its department is rare around its product."""
        # A product that is torn between two departments votes for neither.
        probabilities = _sum_by_keys(votes, products, departments)
        votes, product_votes = votes * (2 * probabilities - 1).clip(0) ** 2, votes
        own_votes, own_department_votes = _sum_by_keys(votes, products), _sum_by_keys(votes, products, departments)
        concentration = (np.bincount(departments, votes, 1) ** 2).sum() / max(votes.sum(), 1) ** 2
        common_share = np.clip(
            COMMON_SHARE_RATIO * concentration, MAX_COMMON_SHARE * RARE_SHARE_RATIO, MAX_COMMON_SHARE
        )
        shares = np.full(len(votes), common_share)
        categories = self._categories[products]
        for scopes, is_used in ((np.zeros_like(products), True), (categories, self._is_informative[categories])):
            department_votes = _sum_by_keys(votes, scopes, departments) - own_department_votes
            total_votes = _sum_by_keys(votes, scopes) - own_votes
            shares = (is_used * department_votes + SMOOTHING_COUNT * shares) / (is_used * total_votes + SMOOTHING_COUNT)
        rarities = np.log((shares / common_share).clip(RARE_SHARE_RATIO, 1)) / np.log(RARE_SHARE_RATIO)
        # Between common departments, the prior only decides among one product's candidates.
        log_shares = np.log(shares.clip(common_share))
        mean_log_shares = np.bincount(products, product_votes * log_shares)[products] / _sum_by_keys(
            product_votes, products
        )
        return np.asarray(DOMINANCE_WEIGHT * (log_shares - mean_log_shares).clip(max=0) - rarities)

    def compute_agreements(self, products: np.ndarray, kinds: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """Return, for each candidate, the share of the other products in its product's category that have its kind."""
        categories = self._categories[products]
        kind_votes = _sum_by_keys(votes, categories, kinds) - _sum_by_keys(votes, products, kinds)
        typed_counts = _sum_by_keys(votes, categories) - _sum_by_keys(votes, products)
        untyped_counts = self._sizes[categories] - 1 - typed_counts
        shares = kind_votes / (typed_counts + UNTYPED_VOTE * untyped_counts + AGREEMENT_SMOOTHING_COUNT)
        return np.asarray(shares * self._is_informative[categories])

    def list_agreed_types(self, products: np.ndarray, types: np.ndarray, votes: np.ndarray) -> pd.DataFrame:
        """Return `product_index` and `type_index` for all products of each category in which most have one type."""
        is_agreed = self.compute_agreements(products, types, votes) >= MIN_AGREEMENT
        agreed_types = pd.DataFrame({"category": self._categories[products], "type_index": types})[is_agreed]
        members = pd.DataFrame({"category": self._categories}).rename_axis("product_index").reset_index()
        return members.merge(agreed_types.drop_duplicates()).drop(columns="category")


def _sum_by_keys(values: np.ndarray, keys: np.ndarray, second_keys: np.ndarray | None = None) -> np.ndarray:
    """Return, for each element, the sum of the `values` that have its keys, which are not negative."""
    if second_keys is not None:
        keys = pd.factorize(keys * (second_keys.max(initial=0) + 1) + second_keys)[0]
    return np.asarray(np.bincount(keys, values)[keys])
