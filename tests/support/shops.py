"""Small tables for tests, and a generated shop with planted ground truth for all six relations."""

import string
from dataclasses import dataclass

import numpy as np
import pandas as pd

GROUP_COUNT = 24
GROUP_SIZE = 10
# Substitute links within a group: one cycle through its even products, and one through its odd ones but the last.
SUBSTITUTE_PAIRS = [(0, 2), (2, 4), (4, 6), (6, 8), (8, 0), (1, 3), (3, 5), (5, 7), (7, 1)]


def build_catalog(*ids, **columns):
    return pd.DataFrame({"product_id": ids, "title": [f"Item {product_id}" for product_id in ids], **columns})


def build_orders(*baskets, first=0, **columns):
    """Return one session for each basket, which is a string of one-letter ids or a list of ids."""
    rows = [(f"s{first + index}", product_id) for index, basket in enumerate(baskets) for product_id in basket]
    return pd.DataFrame(rows, columns=["session_id", "product_id"]).assign(**columns)


def build_aliases(**targets):
    return pd.DataFrame({"alias": list(targets), "product_id": list(targets.values())})


def build_links(relation, *pairs, **columns):
    return pd.DataFrame(map(tuple, pairs), columns=["source_id", "target_id"]).assign(relation=relation, **columns)


def read_edges(shop, kind="COMPLEMENT", value="support"):
    """Return the property `value` of each edge of the type `kind`, by the keys of its two nodes."""
    rows = shop.query(
        f"MATCH (a)-[r:{kind}]->(b) "
        f"RETURN coalesce(a.id, a.text, a.path) AS source, coalesce(b.id, b.path) AS target, r.{value} AS value"
    )
    values = {(row.source, row.target): row.value for row in rows.itertuples()}
    assert len(values) == len(rows)
    return values


def format_label(prefix, number):
    return prefix + string.ascii_lowercase[number]


@dataclass
class PlantedShop:
    products: pd.DataFrame
    events: pd.DataFrame
    links: pd.DataFrame
    truth: dict  # relation -> source -> the correct targets

    @property
    def tables(self):
        return self.products, self.events, self.links


def generate_planted_shop(seed=0):
    """Generate a shop of product groups. Group g is bought with group g ^ 1, and viewed with group g ^ 2.

    Within a group, products of equal parity are substitutes. The catalog neither distinguishes those halves nor
    contains the search word of a group. In each group, two products lack its describing word, two lack a category, and
    two are never clicked. The last has no history at all.
    """
    rng = np.random.default_rng(seed)
    groups = range(GROUP_COUNT)
    ids = np.array([[f"{group:02}-{index}" for index in range(GROUP_SIZE)] for group in groups])
    paths = [f"Shop > {format_label('Aisle ', group % 5)} > {format_label('Shelf ', group)}" for group in groups]

    def generate_product(group, index):
        trait = format_label("trait", group) if index > 1 else ""
        return {
            "product_id": ids[group, index],
            "title": f"{format_label('noun', group)} {format_label('colour', rng.integers(8))} {trait}",
            "brand": format_label("Brand ", rng.integers(6)),
            "category": None if index in (2, 3) else paths[group],
            "price": float(rng.integers(5, 50)),
        }

    def sample_product(group, product_count=GROUP_SIZE - 1):
        return ids[group, rng.integers(product_count)]

    products = pd.DataFrame(generate_product(group, index) for group in groups for index in range(GROUP_SIZE))
    rows = []
    for session, group in enumerate(rng.integers(GROUP_COUNT, size=6000)):
        event, partner_group = ("purchase", group ^ 1) if session % 2 else ("view", group ^ 2)
        random_product = sample_product(rng.integers(GROUP_COUNT))
        noise = [random_product] if rng.random() < 0.3 else []
        basket = (sample_product(group), sample_product(partner_group), *noise)
        rows += [(session, product_id, event, None) for product_id in basket]
        if session % 4 == 0:
            query = f"{format_label('slang', group)} {format_label('filler', session % 7)}"
            rows.append((session, sample_product(group, GROUP_SIZE - 2), "search", query))
    events = pd.DataFrame(rows, columns=["session_id", "product_id", "event", "query"])
    events["timestamp"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(events["session_id"], unit="h")
    events["customer_id"] = "c" + (events["session_id"] % 1500).astype(str)

    substitutes = [(ids[group, source], ids[group, target]) for group in groups for source, target in SUBSTITUTE_PAIRS]
    truth = {
        "complement": {source: set(ids[group ^ 1]) for group in groups for source in ids[group]},
        "co_view": {source: set(ids[group ^ 2]) for group in groups for source in ids[group]},
        "substitute": {
            ids[group, index]: set(ids[group, index % 2 :: 2]) for group in groups for index in range(GROUP_SIZE - 1)
        },
        "describe": {source: {format_label("trait", group)} for group in groups for source in ids[group, :2]},
        "search": {format_label("slang", group): set(ids[group, -2:]) for group in groups},
        "is_a": {source: {paths[group]} for group in groups for source in ids[group, 2:4]},
    }
    return PlantedShop(products, events, build_links("substitute", *substitutes), truth)


def compute_precision(lists, truth):
    """Return precision at 1 over the sources of `truth`. A source with no list counts as wrong."""
    top_targets = lists[lists["rank"] == 1].set_index("source_id")["target_id"]
    return np.mean([top_targets.get(source) in targets for source, targets in truth.items()])
