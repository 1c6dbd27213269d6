"""Time the load of a large Shopify order export.

    python -m benchmarks.speed.shopify_orders [LINE_COUNT]

The script generates an order export with Shopify's 79 columns, and its catalog. It prints the time and the peak memory
of `pkgraph load --dry-run`, which reads, validates, hashes and matches, and of the full load into a managed Neo4j.
"""

import csv
import resource
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.support.arguments import create_parser
from benchmarks.support.managed_home import PKGRAPH_COMMAND, build_environment

PRODUCT_COUNT = 5_000
SIZES = ("S", "M", "L")
PRICE = 20
NEW_ORDER_PROBABILITY = 0.5
POPULARITY_EXPONENT = 3
ORDER_NUMBER_OFFSET = 1000
ORDER_ID_OFFSET = 7 * 10**12
CUSTOMER_COUNT = 300_007
CUSTOMER_STRIDE = 7
START_TIME = datetime(2024, 1, 1)
# One in this many products has no SKU, and one in this many orders has a discount code or a multi-line note.
MISSING_SKU_INTERVAL = 3
DISCOUNT_INTERVAL = 9
NOTE_INTERVAL = 50
MAX_RSS_UNITS_PER_GIGABYTE = 1e9 if sys.platform == "darwin" else 2**20  # bytes on macOS, kibibytes on Linux

CATALOG_COLUMNS = ("Handle", "Title", "Option1 Name", "Option1 Value", "Variant SKU", "Variant Price")
ADDRESS_TYPES = ("Billing", "Shipping")
ADDRESS_FIELDS = ("Name", "Street", "Address1", "Address2", "Company", "City", "Zip", "Province", "Country", "Phone")
LINE_ITEM_FIELDS = (
    *("quantity", "name", "price", "compare at price"),
    *("sku", "requires shipping", "taxable", "fulfillment status"),
)
ORDER_COLUMNS = [
    *("Name", "Email", "Financial Status", "Paid at", "Fulfillment Status", "Fulfilled at", "Accepts Marketing"),
    *("Currency", "Subtotal", "Shipping", "Taxes", "Total", "Discount Code", "Discount Amount", "Shipping Method"),
    *("Created at", *(f"Lineitem {field}" for field in LINE_ITEM_FIELDS)),
    *(f"{address_type} {field}" for address_type in ADDRESS_TYPES for field in ADDRESS_FIELDS),
    *("Notes", "Note Attributes", "Cancelled at", "Payment Method", "Payment Reference", "Refunded Amount", "Vendor"),
    *("Outstanding Balance", "Employee", "Location", "Device ID", "Id", "Tags", "Risk Level", "Source"),
    *("Lineitem discount", *(f"Tax {number} {field}" for number in range(1, 6) for field in ("Name", "Value"))),
    *("Phone", "Receipt Number", "Duties", "Billing Province Name", "Shipping Province Name", "Payment ID"),
    *("Payment Terms Name", "Next Payment Due At", "Payment References"),
]


class Variant(NamedTuple):
    """One row of the catalog export, in the order of CATALOG_COLUMNS."""

    handle: str
    title: str
    option_name: str
    size: str
    sku: str
    price: int


def generate_variants() -> list[Variant]:
    """Return one variant for each product and size."""
    variants = []
    for index in range(PRODUCT_COUNT):
        for size in SIZES:
            sku = f"K{index}-{size}" if index % MISSING_SKU_INTERVAL else ""
            variants.append(Variant(f"item-{index}", f"Item {index}", "Size", size, sku, PRICE))
    return variants


def build_line_cells(order_number: int, timestamp: str, variant: Variant) -> dict[str, object]:
    """Return the cells that every line of an order has."""
    values = (1, f"{variant.title} - {variant.size}", variant.price, "", variant.sku, "true", "true", "fulfilled")
    return {
        "Name": f"#{order_number}",
        "Email": f"buyer{order_number * CUSTOMER_STRIDE % CUSTOMER_COUNT}@example.com",
        "Created at": timestamp,
        "Vendor": "Acme",
        **{f"Lineitem {field}": value for field, value in zip(LINE_ITEM_FIELDS, values, strict=True)},
    }


def build_order_cells(order_number: int, timestamp: str) -> dict[str, object]:
    """Return the cells that only the first line of an order has."""
    street = f"{order_number} Elm St"
    address = ("Jo Bloggs", f"{street}, Unit 4", street, "Unit 4", "", "Dayton", 45402, "OH", "US", "+15550100200")
    cells: dict[str, object] = {
        "Id": ORDER_ID_OFFSET + order_number,
        "Financial Status": "paid",
        "Payment Method": "Shopify Payments",
        "Source": "web",
        **dict.fromkeys(("Paid at", "Fulfilled at"), timestamp),
        **dict.fromkeys(("Subtotal", "Taxes", "Total"), "43.50"),
    }
    for address_type in ADDRESS_TYPES:
        cells |= {f"{address_type} {field}": value for field, value in zip(ADDRESS_FIELDS, address, strict=True)}
    if order_number % DISCOUNT_INTERVAL == 0:
        cells["Discount Code"] = "SPRING"
    if order_number % NOTE_INTERVAL == 0:
        cells["Notes"] = "Ring twice,\nthen wait"
    return cells


def write_exports(output_directory: Path, line_count: int) -> None:
    """Write products.csv, and orders.csv with `line_count` order lines."""
    variants = generate_variants()
    with (output_directory / "products.csv").open("w", newline="") as file:
        csv.writer(file).writerows([CATALOG_COLUMNS, *variants])

    rng = np.random.default_rng(0)
    variant_indices = (len(variants) * rng.random(line_count) ** POPULARITY_EXPONENT).astype(int)
    first_line_mask = rng.random(line_count) < NEW_ORDER_PROBABILITY
    first_line_mask[:1] = True
    order_number = ORDER_NUMBER_OFFSET
    with (output_directory / "orders.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ORDER_COLUMNS)
        writer.writeheader()
        for variant_index, is_first_line in zip(variant_indices, first_line_mask, strict=True):
            if is_first_line:
                order_number += 1
            timestamp = f"{START_TIME + timedelta(minutes=order_number)} -0500"
            cells = build_line_cells(order_number, timestamp, variants[variant_index])
            if is_first_line:
                cells |= build_order_cells(order_number, timestamp)
            writer.writerow(cells)


def profile_command(working_directory: Path, *arguments: str) -> None:
    """Run `pkgraph` with `arguments`, and print its wall time and the peak memory of the commands so far."""
    environment = build_environment(working_directory / "home")
    start_time = time.perf_counter()
    subprocess.run([*PKGRAPH_COMMAND, *arguments], cwd=working_directory, env=environment, check=True)
    seconds = time.perf_counter() - start_time
    peak_gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / MAX_RSS_UNITS_PER_GIGABYTE
    print(f"{' '.join(arguments)}: {seconds:.1f} s, {peak_gigabytes:.2f} GB without the server", flush=True)


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("line_count", type=int, nargs="?", default=1_000_000)
    line_count = parser.parse_args().line_count
    with TemporaryDirectory() as temporary_directory:
        working_directory = Path(temporary_directory)
        write_exports(working_directory, line_count)
        print(f"orders.csv has {(working_directory / 'orders.csv').stat().st_size / 1e6:.0f} MB")
        try:
            profile_command(working_directory, "load", "--dry-run", "products.csv", "orders.csv")
            profile_command(working_directory, "load", "products.csv", "orders.csv")
        finally:
            profile_command(working_directory, "db", "stop")


if __name__ == "__main__":
    main()
