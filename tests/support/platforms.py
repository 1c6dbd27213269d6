"""Fake stores that reproduce each platform's exporter and importer, and builders of order and event exports."""

import csv
import io
from dataclasses import dataclass, field

import pandas as pd

METAFIELD_PREFIX = "product.metafields.shopify--discovery--product_recommendation."
SHOPIFY_COMPLEMENTS_COLUMN = f"Complementary products ({METAFIELD_PREFIX}complementary_products)"
SHOPIFY_RELATED_COLUMN = f"Related products ({METAFIELD_PREFIX}related_products)"
SHOPIFY_DISPLAY_COLUMN = f"Related products settings ({METAFIELD_PREFIX}related_products_display)"


def format_csv(rows):
    return pd.DataFrame(rows).to_csv(index=False)


def read_csv_rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"), newline="")))


@dataclass
class StoreProduct:
    """One product of a fake store, with the keys of its linked products."""

    key: str
    title: str
    category: str = "Gear"
    price: float = 20
    stock: int = 5
    is_draft: bool = False
    complements: list = field(default_factory=list)
    substitutes: list = field(default_factory=list)
    cart: list = field(default_factory=list)
    display: str = ""


class FakeStore:
    """The products of a store, by key. Each subclass implements one platform's export and import."""

    def __init__(self, *items):
        self.items = {item.key: item for item in items}

    def build_orders(self, *baskets):
        """Return a plain events table with one order per list of product keys."""
        rows = [(f"o{index}", self.get_sku(key)) for index, basket in enumerate(baskets) for key in basket]
        return pd.DataFrame(rows, columns=["session_id", "product_id"])

    def get_sku(self, key):
        return f"sku-{key}"

    def import_files(self, directory, file_stem="upload"):
        """Import all numbered files of an upload or of its undo, in order."""
        for path in sorted(directory.glob(f"{file_stem}*.csv"), key=lambda path: (len(path.name), path.name)):
            self.import_file(path)


class FakeShopify(FakeStore):
    name = "shopify"

    def export_catalog(self):
        """Return the product export as CSV text."""
        return format_csv(
            {
                "Handle": item.key,
                "Title": item.title,
                "Type": item.category,
                "Published": "TRUE",
                "Option1 Name": "Title",
                "Option1 Value": "Default Title",
                "Variant SKU": self.get_sku(item.key),
                "Variant Inventory Tracker": "shopify",
                "Variant Inventory Qty": item.stock,
                "Variant Inventory Policy": "deny",
                "Variant Price": item.price,
                SHOPIFY_COMPLEMENTS_COLUMN: "; ".join(item.complements),
                SHOPIFY_RELATED_COLUMN: "; ".join(item.substitutes),
                SHOPIFY_DISPLAY_COLUMN: item.display,
                "Status": "draft" if item.is_draft else "active",
            }
            for item in self.items.values()
        )

    def import_file(self, path):
        """Apply an upload. A blank cell erases links, a missing Status publishes, and an unknown handle raises."""
        for row in read_csv_rows(path):
            assert set(row) <= {
                "Handle",
                "Title",
                "Status",
                SHOPIFY_COMPLEMENTS_COLUMN,
                SHOPIFY_RELATED_COLUMN,
                SHOPIFY_DISPLAY_COLUMN,
            }
            item = self.items[row["Handle"]]
            item.title, item.is_draft = row["Title"].strip(), row.get("Status") == "draft"
            item.display = row.get(SHOPIFY_DISPLAY_COLUMN, item.display)
            for column, links in (
                (SHOPIFY_COMPLEMENTS_COLUMN, item.complements),
                (SHOPIFY_RELATED_COLUMN, item.substitutes),
            ):
                if column in row:
                    links[:] = [self.items[handle].key for handle in row[column].split("; ") if handle]
                assert len(links) <= 10


class FakeWooCommerce(FakeStore):
    name = "woocommerce"

    def __init__(self, *items):
        super().__init__(*items)
        self.ids = {key: str(100 + index) for index, key in enumerate(self.items)}

    def export_catalog(self):
        """Return the product export as CSV text."""
        return format_csv(
            {
                "ID": self.ids[item.key],
                "Type": "simple",
                "SKU": self.get_sku(item.key),
                "Name": f"'{item.title}" if item.title.startswith("=") else item.title,
                "Published": "'-1" if item.is_draft else 1,
                "In stock?": int(item.stock > 0),
                "Stock": item.stock,
                "Regular price": item.price,
                "Categories": item.category,
                "Upsells": ", ".join(map(self.get_sku, item.substitutes)),
                "Cross-sells": ", ".join(map(self.get_sku, item.complements)),
            }
            for item in self.items.values()
        )

    def import_file(self, path):
        """Apply an upload. An unknown reference, which would create a placeholder product, raises."""
        keys_by_reference = {name: key for key in self.items for name in (self.get_sku(key), f"id:{self.ids[key]}")}
        for row in read_csv_rows(path):
            assert set(row) <= {"ID", "SKU", "Cross-sells", "Upsells"}
            item = self.items[keys_by_reference[f"id:{row['ID']}"]]
            assert row["SKU"] == self.get_sku(item.key)  # or the default import would make a product of the row
            for column, links in (("Cross-sells", item.complements), ("Upsells", item.substitutes)):
                if column in row:
                    links[:] = [keys_by_reference[name] for name in row[column].split(", ") if name]


class FakeMagento(FakeStore):
    name = "magento"

    def get_sku(self, key):
        return key

    def _get_links_by_type(self, item):
        return {"related": item.complements, "crosssell": item.cart, "upsell": item.substitutes}

    def export_catalog(self):
        """Return the product export as CSV text."""
        return format_csv(
            {
                "sku": item.key,
                "store_view_code": "",
                "product_type": "simple",
                "categories": f"Default Category/{item.category}",
                "name": item.title,
                "product_online": 2 if item.is_draft else 1,
                "price": item.price,
                "qty": item.stock,
                "is_in_stock": int(item.stock > 0),
                # Magento lists links in no particular order, with their positions beside them.
                **{
                    f"{link_type}_skus": ",".join(sorted(links))
                    for link_type, links in self._get_links_by_type(item).items()
                },
                **{
                    f"{link_type}_position": ",".join(str(links.index(key) + 1) for key in sorted(links))
                    for link_type, links in self._get_links_by_type(item).items()
                },
            }
            for item in self.items.values()
        )

    def import_file(self, path):
        """Add the links of an upload. As in Magento 2.4.2, an explicitly empty cell clears all link types."""
        for row in read_csv_rows(path):
            if "__EMPTY__VALUE__" in row.values():
                for links in self._get_links_by_type(self.items[row["sku"]]).values():
                    links.clear()
                continue
            assert all(name == "sku" or name.endswith(("_skus", "_position")) for name in row)
            for link_type, links in self._get_links_by_type(self.items[row["sku"]]).items():
                imported_keys = [self.items[key].key for key in row.get(f"{link_type}_skus", "").split(",") if key]
                assert row.get(f"{link_type}_position", "") == ",".join(
                    str(index + 1) for index in range(len(imported_keys))
                )
                links[:] = imported_keys + [key for key in links if key not in imported_keys]


def build_shopify_orders(*orders, should_repeat_order_cells=False):
    """Return an order export. Each order is a pair of its order-level cells and its (SKU, name) lines."""
    rows = []
    for number, (cells, lines) in enumerate(orders, 1001):
        order_cells = {
            "Email": f"buyer{number}@example.com",
            "Financial Status": "paid",
            "Created at": "2026-03-14 10:30:00 -0500",
            "Id": str(5_000_000 + number),
            "Billing Name": "Zelda Quimby",
            "Billing Street": "12 Quince Lane",
            "Phone": "+15550100200",
            "Notes": "Ring Zelda",
            "Discount Code": "",
        } | cells
        for index, (sku, name) in enumerate(lines):
            row_cells = order_cells if index == 0 or should_repeat_order_cells else dict.fromkeys(order_cells, "")
            line = {"Lineitem quantity": 1, "Lineitem name": name, "Lineitem price": 5, "Lineitem sku": sku}
            cancellation = {"Cancelled at": cells.get("Cancelled at", "") if index == 0 else ""}
            rows.append({"Name": f"#{number}", **row_cells, **line, **cancellation})
    return format_csv(rows)


def build_ga4_event(name, user, second, items=(), transaction=None, session=7, **parameters):
    """Return one event of a BigQuery export. Each item is an (id, name) pair."""
    parameters["ga_session_id"] = session
    return {
        "event_name": name,
        "event_timestamp": 1_773_502_200_000_000 + second * 10**6,
        "user_pseudo_id": user,
        "geo": {"city": "Quimbyville"},
        "event_params": [
            {"key": key, "value": {"int_value" if isinstance(value, int) else "string_value": value}}
            for key, value in parameters.items()
        ],
        "ecommerce": {"transaction_id": transaction},
        "items": [{"item_id": key, "item_name": title, "quantity": 1, "price": 2.5} for key, title in items],
    }


CAMPING_BASKETS = [*[["tent", "pegs"]] * 12, *[["tent", "mat"]] * 9, *[["lamp", "gas"]] * 8, *[["soap"]] * 150]


def build_camping_store(store_class):
    """Return a store of the products in `CAMPING_BASKETS`, with two manual links and one draft product."""
    return store_class(
        StoreProduct("tent", "Tent", "Tents", complements=["soap"]),
        StoreProduct("pegs", "=Pegs, steel", "Pegs"),
        StoreProduct("mat", "Foam mat", "Mats", substitutes=["air"], display="only manual"),
        StoreProduct("air", "Air mat", "Mats", is_draft=True),
        StoreProduct("lamp", "'70s lamp", "Lamps"),
        StoreProduct("gas", "Gas", "Fuel"),
        StoreProduct("soap", "Soap", "Soap"),
    )
