"""Compare the time of a stock update with that of a full load.

    python -m benchmarks.speed.stock_load DATA_DIRECTORY

DATA_DIRECTORY contains plain tables, including `products` and `events` as Parquet or CSV files. In a new managed home,
the script times the first load, which includes starting Neo4j, and publishes the lists of the evidence model. It then
sells out and restocks three sets of products: ten at random, 1% at random, and the best-selling 1%. Last, it loads all
files again, each time with another 1% of new orders. It prints each time, and its share of a full load.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.support.arguments import create_parser
from benchmarks.support.managed_home import open_home, run_command, time_command

RELOAD_COUNT = 2
SMALL_CHANGE_SIZE = 10
SOLD_OUT_FRACTION = 0.01
NEW_ORDER_FRACTION = 0.01
TABLE_SUFFIXES = (".parquet", ".csv")


def find_table(data_directory: Path, table_name: str) -> Path:
    """Return the path of the plain table `table_name`.

    Raises:
        SystemExit: `data_directory` has no such file.
    """
    paths = [data_directory / f"{table_name}{suffix}" for suffix in TABLE_SUFFIXES]
    for path in paths:
        if path.exists():
            return path
    sys.exit(f"{data_directory} must contain {' or '.join(path.name for path in paths)}.")


def read_table(path: Path) -> pd.DataFrame:
    """Read a Parquet file, or a CSV file with all columns as strings."""
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write `table` in the format that the suffix of `path` specifies."""
    if path.suffix == ".parquet":
        table.to_parquet(path, index=False)
    else:
        table.to_csv(path, index=False)


def select_order_lines(events: pd.DataFrame) -> pd.DataFrame:
    """Return the purchase rows of `events`. A row without an event type is a purchase."""
    if "event" not in events:
        return events
    return events[events["event"].fillna("purchase") == "purchase"]


def find_best_sellers(products: pd.DataFrame, order_lines: pd.DataFrame) -> pd.Index:
    """Return the ids of the SOLD_OUT_FRACTION of `products` that occur in the most orders."""
    catalog_lines = order_lines[order_lines["product_id"].isin(products["product_id"])]
    order_counts = catalog_lines.groupby("product_id")["session_id"].nunique()
    return order_counts.nlargest(max(round(SOLD_OUT_FRACTION * len(products)), 1)).index


def generate_new_orders(order_lines: pd.DataFrame, batch_number: int) -> pd.DataFrame:
    """Return copies of a random NEW_ORDER_FRACTION of the orders, with new ids.

    Args:
        order_lines: The existing order lines.
        batch_number: The random seed, and the number of days by which the copies follow the last existing order.
    """
    order_ids = order_lines["session_id"].drop_duplicates()
    sampled_ids = order_ids.sample(max(round(NEW_ORDER_FRACTION * len(order_ids)), 1), random_state=batch_number)
    new_lines = order_lines[order_lines["session_id"].isin(sampled_ids)].copy()
    new_lines["session_id"] = f"new-{batch_number}-" + new_lines["session_id"].astype(str)
    if "timestamp" in order_lines:
        last_timestamp = pd.to_datetime(order_lines["timestamp"], format="ISO8601").max()
        new_lines["timestamp"] = last_timestamp + pd.Timedelta(days=batch_number)
    return new_lines.astype(order_lines.dtypes)


def time_stock_loads(home_path: Path, product_ids: pd.Index, output_directory: Path) -> list[float]:
    """Sell out and then restock `product_ids`, and return the seconds of the two loads."""
    stock_path = output_directory / "stock.csv"
    durations = []
    for stock_value in ("no", "yes"):
        write_table(pd.DataFrame({"product_id": product_ids, "in_stock": stock_value}), stock_path)
        durations.append(time_command(home_path, "load", stock_path))
    return durations


def time_full_reloads(
    home_path: Path, input_paths: list[Path], events_path: Path, output_directory: Path
) -> list[float]:
    """Reload `input_paths` with a growing copy of `events_path`, and return the seconds of each load."""
    events = read_table(events_path).astype({"session_id": "string"})
    order_lines = select_order_lines(events)
    extended_path = output_directory / events_path.name
    reload_paths = [extended_path if path == events_path else path for path in input_paths]
    durations = []
    for batch_number in range(1, RELOAD_COUNT + 1):
        events = pd.concat([events, generate_new_orders(order_lines, batch_number)], ignore_index=True)
        write_table(events, extended_path)
        durations.append(time_command(home_path, "load", *reload_paths))
    return durations


def print_durations(durations: dict[str, list[float]]) -> None:
    """Print the durations of each kind of load, and its mean as a share of both kinds of full load."""
    means = {label: statistics.mean(seconds) for label, seconds in durations.items()}
    for label, seconds in durations.items():
        shares = ", ".join(f"{means[label] / means[name]:.2f} of the {name}" for name in ("first load", "full reload"))
        print(f"{label:24}{means[label]:7.1f} s  ({', '.join(f'{value:.1f}' for value in seconds)})  {shares}")


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    data_directory = parser.parse_args().data_directory

    products_path = find_table(data_directory, "products")
    events_path = find_table(data_directory, "events")
    input_paths = sorted(data_directory.iterdir())
    products = read_table(products_path)
    best_sellers = find_best_sellers(products, select_order_lines(read_table(events_path)))
    shuffled_ids = pd.Index(products["product_id"].sample(frac=1, random_state=0))
    stock_changes = {
        f"{SMALL_CHANGE_SIZE} products": shuffled_ids[:SMALL_CHANGE_SIZE],
        "random 1%": shuffled_ids[-len(best_sellers) :],
        "best-selling 1%": best_sellers,
    }

    with tempfile.TemporaryDirectory() as temporary_directory, open_home() as home_path:
        output_directory = Path(temporary_directory)
        durations = {"first load": [time_command(home_path, "load", *input_paths)]}
        run_command(home_path, "train", "--model", "evidence")
        for _ in range(2):  # a second run, so that each load also updates the changes since the previous run
            run_command(home_path, "complete")
        for label, product_ids in stock_changes.items():
            durations[label] = time_stock_loads(home_path, product_ids, output_directory)
        durations["full reload"] = time_full_reloads(home_path, input_paths, events_path, output_directory)
    print_durations(durations)


if __name__ == "__main__":
    main()
