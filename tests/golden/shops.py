"""Seeded input files for the golden outputs. Any change here invalidates expected/.

All draws use `Random.random`, whose sequence is stable across Python versions.
"""

import csv
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

START_TIME = datetime(2025, 1, 1)
BRANDS = ("Acme", "Borealis", "Cairn", "Dunmore", "Eskdale")
ADJECTIVES = ("alpine", "compact", "classic", "rugged", "light", "deluxe", "trail", "winter", "family", "basic")
# Product type t is purchased with type t ^ 1 and viewed with type t ^ 2. Each is (noun, attribute, search synonym).
OUTDOOR_TYPES = (
    ("tent", "waterproof", "shelter"),
    ("pegs", "steel", "stakes"),
    ("hammock", "woven", "swing"),
    ("straps", "nylon", "webbing"),
    ("stove", "portable", "cooker"),
    ("fuel", "butane", "gas"),
    ("kettle", "enamel", "boiler"),
    ("mug", "insulated", "cup"),
    ("boots", "leather", "shoes"),
    ("socks", "merino", "hosiery"),
    ("jacket", "hooded", "coat"),
    ("gloves", "fleece", "mittens"),
    ("lantern", "bright", "lamp"),
    ("battery", "lithium", "cell"),
    ("compass", "magnetic", "bearing"),
    ("map", "laminated", "chart"),
)
OUTDOOR_DEPARTMENTS = ("Camping", "Cooking", "Clothing", "Navigation")
PANTRY_NOUNS = ("coffee", "filters", "tea", "honey", "pasta", "pesto", "crackers", "cheese")
PANTRY_ADJECTIVES = ("organic", "smoked", "mild", "rustic", "golden")
EVENT_COLUMNS = ("session_id", "product_id", "event", "timestamp", "query", "customer_id", "status", "promotion")


@dataclass(frozen=True)
class ShopInputs:
    """The files of one shop, and the requests that are recorded on it."""

    initial_files: list[Path]
    stock_file: Path
    update_files: list[Path]
    initial_rules: str
    added_rules: str
    search_queries: list[str]
    baskets: list[list[str]]
    customer_ids: list[str]
    explained_pairs: list[tuple[str, str]]


def draw_index(random: Random, count: int, skew: float = 1) -> int:
    """Return an index below `count`. A `skew` above 1 favours low indexes."""
    return int(random.random() ** skew * count)


def format_timestamp(hours: float) -> str:
    return (START_TIME + timedelta(hours=hours)).isoformat(sep=" ", timespec="seconds")


def write_csv(path: Path, rows: list[dict]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def format_outdoor_id(type_index: int, index: int) -> str:
    return f"{OUTDOOR_TYPES[type_index][0][:3]}{index}"


def generate_outdoor_product(random: Random, type_index: int, index: int) -> dict:
    """Index 2 lacks its type's attribute, index 3 often lacks a category, and indexes from 8 are never sold."""
    noun, attribute, _ = OUTDOOR_TYPES[type_index]
    price = (12 if type_index % 2 else 40) + draw_index(random, 30)
    category = f"{OUTDOOR_DEPARTMENTS[type_index // 4]} > {noun.title()}"
    return {
        "product_id": format_outdoor_id(type_index, index),
        "title": f"{ADJECTIVES[index]} {noun}".capitalize(),
        "description": "" if index == 2 else f"{attribute} {noun} for {OUTDOOR_DEPARTMENTS[type_index // 4].lower()}",
        "brand": BRANDS[draw_index(random, len(BRANDS))],
        "category": "" if index == 3 and type_index % 3 == 0 else category,
        "price": price - 0.05,
        "cost": price // 2,
        "in_stock": 0 if index == 1 and type_index % 5 == 0 else 5 + draw_index(random, 900),
        "sku": f"SKU-{type_index}-{index}",
    }


def generate_outdoor_events(random: Random, session_indexes: range) -> list[dict]:
    def draw_product(type_index: int) -> str:
        product_id = format_outdoor_id(type_index, draw_index(random, 8, 1.3))
        return product_id + "-" + "SML"[draw_index(random, 3)] if product_id in ("boo0", "jac0") else product_id

    rows = []
    for session_index in session_indexes:
        type_index = draw_index(random, len(OUTDOOR_TYPES))
        is_order = session_index % 2 == 1
        product_ids = [draw_product(type_index), draw_product(type_index ^ (1 if is_order else 2))]
        if random.random() < 0.3:
            product_ids.append(draw_product(draw_index(random, len(OUTDOOR_TYPES))))
        if not is_order and random.random() < 0.5:
            product_ids.append(draw_product(type_index))
        customer_id = f"c{type_index // 4 * 300 + draw_index(random, 400)}" if random.random() < 0.8 else ""
        status = ("cancelled" if random.random() < 0.02 else "completed") if is_order else ""
        events = [(product_id, "purchase" if is_order else "view", "") for product_id in product_ids]
        if session_index % 5 == 0:
            noun, attribute, synonym = OUTDOOR_TYPES[type_index]
            queries = (noun, synonym, f"{attribute} {noun}", f"{ADJECTIVES[draw_index(random, 8)]} {synonym}")
            events.insert(
                0, (product_ids[0] if random.random() < 0.9 else "", "search", queries[draw_index(random, 4)])
            )
        for offset, (product_id, event, query) in enumerate(events):
            promotion = "sale" if event == "purchase" and random.random() < 0.1 else ""
            timestamp = format_timestamp(session_index / 6 + offset / 60)
            values = (f"s{session_index}", product_id, event, timestamp, query, customer_id, status, promotion)
            rows.append(dict(zip(EVENT_COLUMNS, values, strict=True)))
    return rows


def write_outdoor_shop(directory: Path) -> ShopInputs:
    """Plain tables with every kind of data, in quantities at which `auto` trains rankers."""
    random = Random(1)
    type_indexes = range(len(OUTDOOR_TYPES))
    products = [
        generate_outdoor_product(random, type_index, index) for type_index in type_indexes for index in range(9)
    ]
    products[4]["category"] = "Cooking > Mug"  # a miscategorised tent
    products[5]["category"] += "|Clothing > Jacket"
    products.append({"product_id": "ship", "title": "Express shipping", "price": 5})
    for parent_id in ("boo0", "jac0"):
        next(row for row in products if row["product_id"] == parent_id).update(in_stock="", price="")
        products += [
            {
                "product_id": f"{parent_id}-{size}",
                "parent_id": parent_id,
                "options": f"Size: {size}",
                "price": 60 + stock,
                "in_stock": stock,
            }
            for size, stock in (("S", 0), ("M", 4), ("L", 9))
        ]
    links = [
        {
            "source_id": format_outdoor_id(type_index, index),
            "relation": "substitute",
            "target_id": format_outdoor_id(type_index, (index + 2) % 8),
            "weight": 1 + draw_index(random, 3),
            "origin": "substitution log",
        }
        for type_index in type_indexes
        for index in range(8)
    ]
    links += [
        {"source_id": source_id, "relation": relation, "target_id": target_id, "weight": 1, "origin": "shop"}
        for source_id, relation, target_id in (
            ("ten0", "complement", "lan2"),
            ("sto0", "complement", "mug8"),
            ("ten0", "substitute", "ham0"),
        )
    ]
    stock = [{"product_id": product_id, "in_stock": 0} for product_id in ("peg0", "fue0", "soc2", "jac0-M", "jac0-L")]
    stock.append({"product_id": "ten1", "in_stock": 12})
    return ShopInputs(
        initial_files=[
            write_csv(directory / "products.csv", products),
            write_csv(directory / "events.csv", generate_outdoor_events(random, range(22000))),
            write_csv(directory / "links.csv", links),
        ],
        stock_file=write_csv(directory / "stock.csv", stock),
        update_files=[
            write_csv(directory / "new-products.csv", [generate_outdoor_product(random, index, 9) for index in (0, 5)]),
            write_csv(directory / "new-events.csv", generate_outdoor_events(random, range(22000, 22300))),
        ],
        initial_rules=(
            '[[block]]\non_product = "ten0"\nproduct = "peg1"\n\n[[pin]]\non_product = "sto0"\nproduct = "ket4"\n'
        ),
        added_rules=(
            '\n[[block]]\nproduct = "bat0"\n\n[[block]]\nrelation = "substitute"\nprice_ratio_above = 1.5\n\n'
            '[[boost]]\nbrand = "Acme"\nby = 1.5\n\n[[pin]]\non_category = "Boots"\nproduct = "map8"\n'
        ),
        search_queries=["tent", "shelter", "steel pegs", "lantren", "compact cooker", "Acme", "shipping", "zzzz"],
        baskets=[["ten0"], ["sto0", "mug1"], ["boo0-M", "lan2", "map0"], ["ham8"]],
        customer_ids=["c17", "c350", "unknown"],
        explained_pairs=[("ten0", ""), ("ten0", "peg1"), ("ten0", "peg0"), ("sto0", "ket4"), ("ham8", "map3")],
    )


def generate_pantry_product(random: Random, type_index: int, index: int) -> dict:
    """Return a row of a WooCommerce product export. Index 4 is never sold."""
    noun = PANTRY_NOUNS[type_index]
    product_id = 100 + type_index * 10 + index
    return {
        "ID": product_id,
        "Type": "simple",
        "SKU": "" if product_id == 132 else f"P-{product_id}",
        "Name": f"{PANTRY_ADJECTIVES[index]} {noun}".capitalize(),
        "Published": -1 if product_id == 163 else 1,
        "Visibility in catalog": "visible",
        "Description": f"<p>{noun} in a {('jar', 'box', 'tin')[draw_index(random, 3)]}</p>",
        "In stock?": int(product_id != 151),
        "Stock": 0 if product_id == 151 else 3 + draw_index(random, 200),
        "Regular price": 3.5 + draw_index(random, 12),
        "Categories": f"{'Drinks' if type_index < 4 else 'Food'} > {noun.title()}",
        "Parent": "",
        "Upsells": {100: "P-102", 140: "P-143"}.get(product_id, ""),
        "Cross-sells": {100: "P-130", 120: "P-160, P-131"}.get(product_id, ""),
    }


def generate_pantry_orders(random: Random, order_indexes: range) -> list[dict]:
    rows = []
    for order_index in order_indexes:
        type_index = draw_index(random, len(PANTRY_NOUNS), 1.2)
        type_indexes = [type_index, type_index ^ 1] if random.random() < 0.8 else [type_index]
        if random.random() < 0.3:
            type_indexes.append(draw_index(random, len(PANTRY_NOUNS)))
        rows += [
            {
                "session_id": 1000 + order_index,
                "product_id": 100 + each * 10 + draw_index(random, 4, 1.8),
                "timestamp": format_timestamp(order_index * 6),
            }
            for each in type_indexes
        ]
    return rows


def write_pantry_shop(directory: Path) -> ShopInputs:
    """A WooCommerce catalog and 400 anonymous orders, with no views, searches or initial rules."""
    random = Random(2)
    products = [generate_pantry_product(random, type_index, index) for type_index in range(8) for index in range(5)]
    restocked = [row | {"In stock?": 0, "Stock": 0} if row["ID"] in (110, 141) else row for row in products]
    return ShopInputs(
        initial_files=[
            write_csv(directory / "wc-products.csv", products),
            write_csv(directory / "orders.csv", generate_pantry_orders(random, range(400))),
        ],
        stock_file=write_csv(directory / "wc-products-2.csv", restocked),
        update_files=[write_csv(directory / "new-orders.csv", generate_pantry_orders(random, range(400, 430)))],
        initial_rules="",
        added_rules='[[block]]\nproduct = "P-130"\n\n[[pin]]\non_category = "Pasta"\nproduct = "Golden cheese"\n',
        search_queries=["coffee", "organic tea", "chese", "jar"],
        baskets=[["100"], ["P-140", "Organic tea"], ["174"]],
        customer_ids=[],
        explained_pairs=[("100", ""), ("100", "130"), ("140", "151")],
    )


SHOP_WRITERS = {"outdoor": write_outdoor_shop, "pantry": write_pantry_shop}
