"""Time a first load with its Order nodes, its growth with the shop's size, and the queries on orders.

    python -m benchmarks.speed.order_graph DATA_DIRECTORY [--scale 10] [--baseline "OTHER_PYTHON -m pkgraph"]

DATA_DIRECTORY contains `products` and `events` as Parquet or CSV files. Lines with no `price` column get generated
prices, and a catalog with no `in_stock` column has 5% sold out. Each load creates a new managed home, and its time and
peak memory include Neo4j. `--baseline` is the command line of another release, which loads the same files. The scaled
shop is `--scale` copies of the products, orders and customers; 1 skips it. Queries are timed on the unscaled shop, for
the best seller and for the product of rank 100, with Neo4j's plan cache empty at first.
"""

import shlex
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.speed.stock_load import find_table
from benchmarks.support.arguments import create_parser
from benchmarks.support.managed_home import PKGRAPH_COMMAND, build_environment, open_home
from benchmarks.support.resource_usage import ResourceUsage, measure_seconds, monitor_resources
from pkgraph import cypher
from pkgraph.shop import Shop

REPEAT_COUNT = 5
SOLD_OUT_PERCENT = 5
PRODUCT_RANKS = (1, 100)
ID_COLUMNS = ("product_id", "parent_id", "sku", "session_id", "customer_id")
# For each table, a column that is generated if the data lacks it.
GENERATED_COLUMNS = {
    "products": ("in_stock", f"if(hash(product_id) % 100 < {SOLD_OUT_PERCENT}, 'no', 'yes')"),
    "events": ("price", "(50 + hash(product_id) % 950) / 100"),
}
BEST_SELLERS_QUERY = "MATCH (p:Product) RETURN p.id AS id ORDER BY p.orders DESC, id LIMIT $count"


def write_scaled_tables(data_directory: Path, output_directory: Path, scale: int) -> list[Path]:
    """Write `scale` copies of each table, with distinct ids, as one Parquet file, and return the paths."""
    output_directory.mkdir()
    output_paths = []
    for table_name, (generated_name, generated_sql) in GENERATED_COLUMNS.items():
        path = find_table(data_directory, table_name)
        table = duckdb.read_csv(path, all_varchar=True) if path.suffix == ".csv" else duckdb.read_parquet(str(path))
        if generated_name not in table.columns:
            table = table.project(f"*, {generated_sql} AS {generated_name}")
        if scale > 1:
            new_ids = ", ".join(f"{name} || '-' || copy AS {name}" for name in ID_COLUMNS if name in table.columns)
            copies_sql = f"SELECT original.* REPLACE ({new_ids}) FROM range({scale}) AS copies (copy), original"
            table = table.query("original", copies_sql)
        output_paths.append(output_directory / f"{table_name}.parquet")
        table.write_parquet(str(output_paths[-1]))
    return output_paths


def measure_first_load(label: str, command: list[str], home_path: Path, input_paths: list[Path]) -> ResourceUsage:
    """Load `input_paths` into the new home `home_path` with `command`, and print and return the usage.

    Raises:
        SystemExit: The load failed.
    """
    with monitor_resources() as usage:
        # `python -m` imports from the working directory first, so a baseline must not run in this repository.
        result = subprocess.run(
            [*command, "load", *map(str, input_paths)],
            cwd=None if command == PKGRAPH_COMMAND else home_path.parent,
            env=build_environment(home_path),
            capture_output=True,
            text=True,
        )
    if result.returncode:
        sys.exit(f"{label} failed with exit code {result.returncode}: {result.stderr}")
    print(f"{label:34}{usage.seconds:7.1f} s  peak memory {usage.peak_gigabytes:.1f} GB", flush=True)
    return usage


def print_usage_ratios(usage: ResourceUsage, reference: ResourceUsage, reference_label: str) -> None:
    """Print the time and the peak memory of `usage` as multiples of those of `reference`."""
    time_ratio, memory_ratio = usage.seconds / reference.seconds, usage.peak_gigabytes / reference.peak_gigabytes
    print(f"  {time_ratio:.2f} times the time and {memory_ratio:.2f} times the memory of {reference_label}")


def time_order_queries(shop: Shop) -> None:
    """Print the first and the median latency of each query on orders, with its default parameters."""
    best_sellers = shop.query(BEST_SELLERS_QUERY, {"count": max(PRODUCT_RANKS)})["id"].tolist()
    named_queries = cypher.load_named_queries()
    for name in cypher.load_query_directory("queries/orders"):
        query = named_queries[name]
        parameters_by_label: dict[str, dict[str, str]] = {}
        if query.defaults.keys() == set(query.parameters):
            parameters_by_label["whole shop"] = {}
        if "product" in query.parameters:
            for rank in PRODUCT_RANKS:
                values = {"product": best_sellers[:rank][-1], "other": best_sellers[1]}
                parameters_by_label[f"rank {rank}"] = {key: values[key] for key in values.keys() & query.parameters}
        for label, parameters in parameters_by_label.items():
            seconds = [measure_seconds(partial(shop.query, name, parameters)) for _ in range(REPEAT_COUNT)]
            print(f"{name:18}{label:12} first {seconds[0]:5.2f} s  median {statistics.median(seconds):5.2f} s")


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--scale", type=int, default=10)
    parser.add_argument("--baseline", type=shlex.split)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary_directory:
        input_paths = write_scaled_tables(arguments.data_directory, Path(temporary_directory, "unscaled"), 1)
        baseline_usage = None
        if arguments.baseline:
            with open_home() as home_path:
                baseline_usage = measure_first_load("baseline first load", arguments.baseline, home_path, input_paths)
        with open_home() as home_path, Shop(home_path, managed=True) as shop:
            usage = measure_first_load("first load", PKGRAPH_COMMAND, home_path, input_paths)
            if baseline_usage:
                print_usage_ratios(usage, baseline_usage, "the baseline")
            time_order_queries(shop)
        if (scale := arguments.scale) > 1:
            scaled_paths = write_scaled_tables(arguments.data_directory, Path(temporary_directory, "scaled"), scale)
            with open_home() as home_path:
                label = f"first load at {scale} times the size"
                scaled_usage = measure_first_load(label, PKGRAPH_COMMAND, home_path, scaled_paths)
            print_usage_ratios(scaled_usage, usage, "the unscaled shop")


if __name__ == "__main__":
    main()
