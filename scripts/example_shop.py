"""Write the files of the manual's example, a generated camping shop: python scripts/example_shop.py DIRECTORY"""

import random
import sys
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd

DEFAULT_ORDER_COUNT = 1_500
FIRST_ORDER_NUMBER = 1001
FIRST_ORDER_TIME = datetime(2026, 1, 5, 10, 14)
HISTORY_DURATION = timedelta(days=150)
NEW_ORDER_FRACTION = 0.05
ORDERS_PER_CUSTOMER = 1.5
COMPLEMENT_PROBABILITY = 0.45
RANDOM_PRODUCT_PROBABILITY = 0.2
SHOPIFY_METAFIELD = "product.metafields.shopify--discovery--product_recommendation"


@dataclass(frozen=True)
class Product:
    """A catalog row, with the ids of the products that generated orders add to it."""

    product_id: str
    title: str
    category: str
    brand: str
    price: float
    complement_ids: tuple[str, ...] = ()


PRODUCTS = (
    Product("T1", "Two-person tent", "Camping > Tents", "Acme", 149, ("P1", "G1", "S1")),
    Product("T2", "Four-person tent", "Camping > Tents", "Acme", 229, ("P1", "G1")),
    Product("T3", "Ultralight tent", "Camping > Tents", "Fjell", 199, ("P2", "G1")),
    Product("P1", "Steel pegs", "Camping > Tent accessories", "Acme", 6.5, ("M1",)),
    Product("P2", "Titanium pegs", "Camping > Tent accessories", "Fjell", 12),
    Product("G1", "Groundsheet", "Camping > Tent accessories", "Acme", 24),
    Product("R1", "Repair kit", "Camping > Tent accessories", "Acme", 9),
    Product("M1", "Rubber mallet", "Camping > Tools", "Acme", 8),
    Product("K1", "Pocket knife", "Camping > Tools", "Fjell", 27, ("K2",)),
    Product("K2", "Fire starter", "Cooking > Fuel", "Ember", 7),
    Product("B1", "Down sleeping bag", "Camping > Sleeping bags", "Fjell", 139, ("D1", "L1")),
    Product("B2", "Summer sleeping bag", "Camping > Sleeping bags", "Acme", 59, ("D2", "L1")),
    Product("D1", "Inflatable sleeping pad", "Camping > Sleeping pads", "Fjell", 69),
    Product("D2", "Foam sleeping pad", "Camping > Sleeping pads", "Acme", 19),
    Product("L1", "Silk liner", "Camping > Liners", "Fjell", 35),
    Product("S1", "Camp stove", "Cooking > Stoves", "Ember", 45, ("F1", "C1")),
    Product("S2", "Twin-burner stove", "Cooking > Stoves", "Ember", 79, ("F1", "C2")),
    Product("F1", "Gas canister", "Cooking > Fuel", "Ember", 6),
    Product("C1", "Titanium pot", "Cooking > Cookware", "Fjell", 32),
    Product("C2", "Frying pan", "Cooking > Cookware", "Ember", 22),
    Product("H1", "Headlamp", "Lighting > Headlamps", "Lumo", 29, ("A1",)),
    Product("H2", "Camping lantern", "Lighting > Lanterns", "Lumo", 34, ("A1",)),
    Product("A1", "AA batteries", "Lighting > Batteries", "Lumo", 5),
    Product("W1", "Beach towel", "Beach > Towels", "Sol", 18, ("W2",)),
    Product("W2", "Sunscreen", "Beach > Sun care", "Sol", 11),
)

# An excerpt of Google's product taxonomy, in the format of taxonomy-with-ids.en-US.txt.
CAMPING_PATH = "Sporting Goods > Outdoor Recreation > Camping & Hiking"
TAXONOMY_EXCERPT = f"""\
# Google_Product_Taxonomy_Version: 2019-07-10
988 - Sporting Goods
1011 - Sporting Goods > Outdoor Recreation
1013 - {CAMPING_PATH}
1016 - {CAMPING_PATH} > Camping Cookware & Dinnerware
1019 - {CAMPING_PATH} > Camping Lights & Lanterns
3937 - {CAMPING_PATH} > Camping Tools
5881 - {CAMPING_PATH} > Sleeping Bag Liners
1020 - {CAMPING_PATH} > Sleeping Bags
1021 - {CAMPING_PATH} > Sleeping Pads
5655 - {CAMPING_PATH} > Tent Accessories
1022 - {CAMPING_PATH} > Tents
"""


def build_catalog() -> pd.DataFrame:
    """Return the plain products table."""
    catalog = pd.DataFrame(PRODUCTS).drop(columns="complement_ids")
    return catalog.assign(cost=(catalog["price"] * 0.6).round(2), in_stock=40)


def generate_orders(order_count: int) -> pd.DataFrame:
    """Return a plain events table of `order_count` orders in time order. The first one is jo@example.com's."""
    rng = random.Random(0)
    leading_products = [product for product in PRODUCTS if product.complement_ids]
    rows = [(FIRST_ORDER_NUMBER, product_id, FIRST_ORDER_TIME, "jo@example.com") for product_id in ("T1", "P1")]
    for index in range(1, order_count):
        product = rng.choice(leading_products)
        basket = [product.product_id]
        basket += [product_id for product_id in product.complement_ids if rng.random() < COMPLEMENT_PROBABILITY]
        if rng.random() < RANDOM_PRODUCT_PROBABILITY:
            basket.append(rng.choice(PRODUCTS).product_id)
        timestamp = FIRST_ORDER_TIME + HISTORY_DURATION * index / order_count
        customer_id = f"customer{rng.randrange(int(order_count / ORDERS_PER_CUSTOMER))}@example.com"
        rows += [
            (FIRST_ORDER_NUMBER + index, product_id, timestamp, customer_id) for product_id in dict.fromkeys(basket)
        ]
    orders = pd.DataFrame(rows, columns=["session_id", "product_id", "timestamp", "customer_id"])
    return orders.assign(timestamp=orders["timestamp"].dt.strftime("%Y-%m-%d %H:%M"))


def build_shopify_products(catalog: pd.DataFrame) -> pd.DataFrame:
    """Return `catalog` as a Shopify product export with no hand-picked links."""
    return pd.DataFrame(
        {
            "Handle": catalog["title"].str.lower().str.replace(" ", "-"),
            "Title": catalog["title"],
            "Vendor": catalog["brand"],
            "Type": catalog["category"].str.rpartition(" > ")[2],
            "Published": "TRUE",
            "Option1 Name": "Title",
            "Option1 Value": "Default Title",
            "Variant SKU": catalog["product_id"],
            "Variant Inventory Tracker": "shopify",
            "Variant Inventory Qty": catalog["in_stock"],
            "Variant Inventory Policy": "deny",
            "Variant Price": catalog["price"],
            f"Complementary products ({SHOPIFY_METAFIELD}.complementary_products)": "",
            f"Related products ({SHOPIFY_METAFIELD}.related_products)": "",
            f"Related products settings ({SHOPIFY_METAFIELD}.related_products_display)": "",
            "Status": "active",
        }
    )


def build_shopify_orders(catalog: pd.DataFrame, orders: pd.DataFrame) -> pd.DataFrame:
    """Return `orders` as a Shopify order export."""
    order_lines = orders.merge(catalog, on="product_id", how="left")
    return pd.DataFrame(
        {
            "Name": "#" + order_lines["session_id"].astype(str),
            "Email": order_lines["customer_id"],
            "Financial Status": "paid",
            "Created at": order_lines["timestamp"] + ":00 +0000",
            "Lineitem quantity": 1,
            "Lineitem name": order_lines["title"],
            "Lineitem price": order_lines["price"],
            "Lineitem sku": order_lines["product_id"],
        }
    )


def write_example_files(output_directory: Path, order_count: int = DEFAULT_ORDER_COUNT) -> None:
    """Write every input file that the tutorial and the guides use.

    Args:
        output_directory: The directory to write to. It is created if necessary.
        order_count: The number of orders in orders.csv and new-orders.csv together.
    """
    catalog = build_catalog()
    orders = generate_orders(order_count)
    priced_orders = orders.merge(catalog[["product_id", "price"]], on="product_id", how="left")
    is_new = orders["session_id"] >= FIRST_ORDER_NUMBER + order_count * (1 - NEW_ORDER_FRACTION)
    till_sales = {"Order no": ["S-1", "S-1", "S-2"], "Article": ["H1", "A1", "W1"], "Date": "2026-05-20"}
    tables = {
        "products.csv": catalog,
        "orders.csv": priced_orders[~is_new],
        "new-orders.csv": priced_orders[is_new],
        "sales.csv": pd.DataFrame(till_sales).assign(Status=["paid", "paid", "closed"]),
        "products_export.csv": build_shopify_products(catalog),
        "orders_export.csv": build_shopify_orders(catalog, orders),
    }
    output_directory.mkdir(parents=True, exist_ok=True)
    for file_name, table in tables.items():
        table.to_csv(output_directory / file_name, index=False)
    (output_directory / "taxonomy-with-ids.en-US.txt").write_text(TAXONOMY_EXCERPT, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_example_files(Path(sys.argv[1]))
