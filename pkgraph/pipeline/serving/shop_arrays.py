"""The part of the serving arrays that every task shares: the dataset, the catalog and the customers."""

import json
import secrets
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from pkgraph.data.dataset import Dataset
from pkgraph.graph.client import GraphClient
from pkgraph.ingest.dataset_builder import build_dataset
from pkgraph.ingest.key_resolver import CatalogEntry, KeyResolver
from pkgraph.pipeline.lists.policy_loader import build_policy
from pkgraph.pipeline.shop_data import open_current_workspace
from pkgraph.pipeline.type_overrides import read_stored_override_text
from pkgraph.ranking.policy import ListPolicy
from pkgraph.ranking.rules import Rule

HASH_LENGTH = 32  # characters
HASH_DTYPE = f"S{HASH_LENGTH}"


@dataclass(frozen=True)
class ShopArrays:
    """A shop's data without its stock and rules.

    Attributes:
        build_id: A random token. A task's arrays are valid only with the build that they were computed from.
        dataset: The dataset with all customers, and without the column `available`.
        policy_products: The product attributes that rules match, without the column `available`.
        key_resolver_json: The arguments of the catalog's `KeyResolver`.
        customer_hashes: [customers * HASH_LENGTH] The bytes of the sorted customer hashes.
        customer_shoppers: [customers] The shopper number of each hash.
    """

    build_id: str
    dataset: Dataset
    policy_products: pd.DataFrame
    key_resolver_json: bytes
    customer_hashes: np.ndarray
    customer_shoppers: np.ndarray

    def build_policy(self, unavailable_ids: list[str], rules: list[Rule]) -> ListPolicy:
        """Return the policy of these products under the current stock and rules.

        Args:
            unavailable_ids: The products that must not be shown.
            rules: The active rules.
        """
        is_available = ~self.policy_products["id"].isin(unavailable_ids)
        return ListPolicy(self.policy_products.assign(available=is_available), self._key_resolver, rules)

    def find_shoppers(self, customer_hashes: list[str]) -> np.ndarray:
        """Return the shopper number of each of `customer_hashes`, or -1 for an unknown customer."""
        sorted_hashes = self.customer_hashes.view(HASH_DTYPE)
        keys = np.array([customer_hash.encode() for customer_hash in customer_hashes], HASH_DTYPE)
        indices = np.searchsorted(sorted_hashes, keys, "left")
        is_match = indices < np.searchsorted(sorted_hashes, keys, "right")
        shoppers = np.full(len(keys), -1)
        shoppers[is_match] = self.customer_shoppers[indices[is_match]]
        return shoppers

    @cached_property
    def _key_resolver(self) -> KeyResolver:
        return cast(KeyResolver, _LazyKeyResolver(self.key_resolver_json))


def build_shop_arrays(graph: GraphClient) -> ShopArrays:
    """Read the shop's data from `graph`, without waiting for a running load."""
    with open_current_workspace(graph) as workspace:
        dataset = build_dataset(workspace, read_stored_override_text(graph), with_all_customers=True)
        policy = build_policy(workspace, [])
    customers = dataset.customers.sort_values("customer")
    return ShopArrays(
        build_id=secrets.token_hex(),
        dataset=replace(dataset, products=dataset.products.drop(columns="available")),
        policy_products=policy.products.drop(columns="available"),
        key_resolver_json=json.dumps(policy.keys.export_inputs()).encode(),
        customer_hashes=customers["customer"].to_numpy().astype(HASH_DTYPE).view(np.uint8),
        customer_shoppers=customers["shopper"].to_numpy(),
    )


class _LazyKeyResolver:
    """A proxy that builds its `KeyResolver` on first use. Requests that name products by id never need it."""

    def __init__(self, arguments_json: bytes) -> None:
        self._arguments_json = arguments_json

    def __getattr__(self, name: str) -> Any:
        return getattr(self._resolver, name)

    @cached_property
    def _resolver(self) -> KeyResolver:
        entries, aliases = json.loads(self._arguments_json)
        return KeyResolver(map(CatalogEntry._make, entries), aliases)
