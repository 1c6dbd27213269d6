"""The cache of what `search` and `recommend` need, in memory and as serving arrays in the home."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

import pandas as pd

from pkgraph.data.request_batch import Model
from pkgraph.errors import BusyError, StateError
from pkgraph.graph import product_lookup
from pkgraph.graph.client import LOCK_TIMEOUT_SECONDS
from pkgraph.graph.database import Database
from pkgraph.ingest import id_hashing
from pkgraph.models import lifecycle
from pkgraph.pipeline.lists import rule_state
from pkgraph.pipeline.lists.startup import connect_with_current_lists
from pkgraph.pipeline.serving import store
from pkgraph.pipeline.serving.array_codec import decode_record, encode_record
from pkgraph.pipeline.serving.model_arrays import ModelArrays, export_model_arrays, restore_model
from pkgraph.pipeline.serving.service import RecommendationService
from pkgraph.pipeline.serving.shop_arrays import ShopArrays, build_shop_arrays
from pkgraph.pipeline.serving.state import ServingState, read_serving_state, read_unavailable_ids
from pkgraph.pipeline.shop_data import read_trained_checkpoint
from pkgraph.relations import BASKET

Record = TypeVar("Record")

SHOP_FILE_NAME = "shop"  # each task has a file of its own name beside it


@dataclass(frozen=True)
class CacheEntry:
    """What serves requests in one state.

    Attributes:
        state: The state that the entry is valid for.
        shop_arrays: The shop's data. Entries with the same `state.cache_key` share it.
        service: The service with that state's stock and rules.
        models: The model of each task that has served a request. It is shared like `shop_arrays`.
    """

    state: ServingState
    shop_arrays: ShopArrays
    service: RecommendationService
    models: dict[str, Model] = field(default_factory=dict)


class ModelCache:
    """Serves the requests for `database`, and rebuilds only what a change invalidates. Threads may share it.

    A new model, or a load that changes more than stock, invalidates the serving arrays. A change of stock or rules
    replaces only the policy.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._entry: CacheEntry | None = None
        self._build_mutex = threading.Lock()

    def search_products(self, queries: Sequence[str], top: int) -> pd.DataFrame:
        """Return the `top` products for each of `queries`.

        Raises:
            StateError: No model is trained, or it does not support search.
        """
        return self._serve_request("search", lambda entry, model: entry.service.search_products(model, queries, top))

    def recommend_for_baskets(
        self, session_ids: Sequence[str], product_keys: Sequence[str], customer_ids: Sequence[str], top: int
    ) -> pd.DataFrame:
        """Return the products that complete several baskets. Lines with an unknown product are skipped.

        Args:
            session_ids: The basket of each line.
            product_keys: The product of each line.
            customer_ids: The customer of each line, or "".
            top: The maximum length of a list.

        Raises:
            StateError: No model is trained, or it does not support baskets.
        """

        def handle_request(entry: CacheEntry, model: Model) -> pd.DataFrame:
            customer_hashes = self._hash_customer_ids(customer_ids, entry.state)
            return entry.service.recommend_products(model, session_ids, product_keys, customer_hashes, top)

        return self._serve_request(BASKET, handle_request)

    def recommend_for_basket(self, product_keys: Sequence[str], customer_id: str, top: int) -> pd.DataFrame:
        """Return the products that complete one basket.

        Args:
            product_keys: The ids, aliases, SKUs or titles of the basket's products.
            customer_id: The customer, or "".
            top: The maximum length of the list.

        Raises:
            InputError: A key matches no product, or several.
            StateError: No model is trained, or it does not support baskets.
        """

        def handle_request(entry: CacheEntry, model: Model) -> pd.DataFrame:
            graph = self._database.connect()
            product_ids = [
                key if key in entry.service.product_ids else product_lookup.resolve_product_id(graph, key)
                for key in product_keys
            ]
            line_products = product_ids or [""]  # an empty basket needs one line to carry its customer
            line_count = len(line_products)
            customer_hashes = self._hash_customer_ids([customer_id], entry.state) * line_count
            return entry.service.recommend_products(model, ["basket"] * line_count, line_products, customer_hashes, top)

        return self._serve_request(BASKET, handle_request)

    def _serve_request(self, task: str, handle_request: Callable[[CacheEntry, Model], pd.DataFrame]) -> pd.DataFrame:
        entry = self._entry
        if entry and task in entry.models and entry.state == read_serving_state(self._database):
            return handle_request(entry, entry.models[task])
        del entry  # frees a stale entry's arrays before their replacement is built
        # A task's first request also runs under the mutex, because it fills the model's lazy attributes.
        with self._hold_build_mutex():
            entry = self._refresh_entry()
            model = entry.models.get(task) or self._load_model(entry, task)
            response = handle_request(entry, model)
            entry.models[task] = model
        return response

    def _refresh_entry(self) -> CacheEntry:
        """Return the entry of the current state, reusing the last entry's arrays if they are still valid."""
        if self._entry and self._entry.state == read_serving_state(self._database):
            return self._entry
        graph = connect_with_current_lists(self._database)
        state = read_serving_state(self._database)
        rules = rule_state.read_rule_state(self._database.home, graph).active_rules
        if self._entry and self._entry.state.cache_key == state.cache_key:
            shop_arrays, models = self._entry.shop_arrays, self._entry.models
        else:
            self._entry = None
            shop_arrays, models = self._load_shop_arrays(state), {}
        service = RecommendationService(shop_arrays, shop_arrays.build_policy(read_unavailable_ids(graph), rules))
        self._entry = CacheEntry(state, shop_arrays, service, models)
        return self._entry

    def _load_shop_arrays(self, state: ServingState) -> ShopArrays:
        shop_arrays = self._read_record(ShopArrays, SHOP_FILE_NAME, state.cache_key)
        if shop_arrays is not None:
            return shop_arrays
        with suppress(OSError):  # a read-only home is served without stored arrays
            store.delete_serving_arrays(self._database.home)
        read_trained_checkpoint(self._database)  # fails before the slow read if no model is trained
        shop_arrays = build_shop_arrays(self._database.require_loaded_graph())
        return self._write_record(shop_arrays, SHOP_FILE_NAME, state.cache_key, state)

    def _load_model(self, entry: CacheEntry, task: str) -> Model:
        dataset = entry.shop_arrays.dataset
        cache_key = entry.state.cache_key + entry.shop_arrays.build_id
        model_arrays = self._read_record(ModelArrays, task, cache_key)
        if model_arrays is None:
            checkpoint = lifecycle.select_serving_checkpoint(read_trained_checkpoint(self._database), dataset, task)
            model_arrays = export_model_arrays(checkpoint, dataset, task)
            if model_arrays is None:
                model = lifecycle.load_model(checkpoint, dataset, "cpu")
                if task not in model.tasks:
                    model_name = checkpoint.metadata.model_name
                    raise StateError(f"The {model_name} model cannot answer {task} requests for this shop.")
                return model
            model_arrays = self._write_record(model_arrays, task, cache_key, entry.state)
        return restore_model(model_arrays, dataset, task)

    def _read_record(self, record_type: type[Record], file_name: str, cache_key: str) -> Record | None:
        arrays = store.read_serving_arrays(store.get_serving_path(self._database.home, file_name), cache_key)
        if arrays is not None:
            with suppress(KeyError, ValueError, OSError):
                return decode_record(record_type, arrays)
        return None

    def _write_record(self, record: Record, file_name: str, cache_key: str, state: ServingState) -> Record:
        """Store `record`, and return it as a later command will read it."""
        path = store.get_serving_path(self._database.home, file_name)
        arrays = encode_record(record)
        # The file must not outlive a `forget` that finishes while it is built or written.
        if read_serving_state(self._database).cache_key == state.cache_key:
            store.write_serving_arrays(path, cache_key, arrays)
            if read_serving_state(self._database).cache_key != state.cache_key:
                path.unlink(missing_ok=True)
        return decode_record(type(record), arrays)

    def _hash_customer_ids(self, customer_ids: Sequence[str], state: ServingState) -> list[str]:
        """Return the hash of each id. A blank id gives "", and a shop without a key leaves ids unhashed."""
        hashes = {customer_id: customer_id.strip() for customer_id in customer_ids}
        if state.key_fingerprint and any(hashes.values()):
            key = id_hashing.verify_key(self._database.home.read_key(), state.key_fingerprint)
            for customer_id, stripped_id in hashes.items():
                if stripped_id:
                    hashes[customer_id] = id_hashing.hash_customer_id(key, id_hashing.normalize_id(stripped_id))
        return [hashes[customer_id] for customer_id in customer_ids]

    @contextmanager
    def _hold_build_mutex(self) -> Iterator[None]:
        if not self._build_mutex.acquire(timeout=LOCK_TIMEOUT_SECONDS):
            raise BusyError("Another thread is still building this shop's serving arrays. Try again when it finishes.")
        try:
            yield
        finally:
            self._build_mutex.release()
