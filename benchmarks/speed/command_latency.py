"""Time each command, Python method and shipped query in a home with published lists.

    python -m benchmarks.speed.command_latency HOME [--slow]

`python -m benchmarks.speed.full_run DATA_DIRECTORY --keep HOME` creates such a home. Commands are timed once with the
server running, and `search` and `recommend` twice. For methods and queries, the script prints the time of the first
call and the median of the later calls. --slow adds the commands that load, train or score, which modify the home.
"""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.support.arguments import create_parser
from benchmarks.support.managed_home import open_home, time_command
from benchmarks.support.resource_usage import measure_seconds
from pkgraph.shop import Shop

SERVING_IMPORTS = "import pkgraph.cli, pkgraph.pipeline.serving.model_cache, pkgraph.models.ranker"
SOLD_PRODUCTS_QUERY = "MATCH (p:Product) WHERE p.orders > 0 RETURN p.id AS id, p.title AS title ORDER BY id"
SAMPLE_SIZE = 22
BASKET_SIZE = 3
STATUS_CALL_COUNT = 5
QUERY_CALL_COUNT = 4
SOLD_OUT_COUNT = 5


def time_commands(home_path: Path, *commands: Sequence[object]) -> None:
    """Run each of `commands`, a sequence of `pkgraph` arguments, and print its wall time."""
    for arguments in commands:
        seconds = time_command(home_path, *arguments)
        print(f"{seconds:8.2f} s  pkgraph {' '.join(map(str, arguments))}", flush=True)


def time_calls(label: str, calls: Sequence[Callable[[], object]]) -> None:
    """Print the time of the first of `calls` and the median time of the others."""
    first_ms, *later_ms = (1000 * measure_seconds(call) for call in calls)
    print(f"{first_ms:8.0f} ms at first, then {statistics.median(later_ms):6.0f} ms  {label}", flush=True)


def time_read_commands(home_path: Path, product_ids: list[str], search_text: str, output_directory: Path) -> None:
    """Time the commands that do not modify the home, and the imports of `search` and `recommend`."""
    search_command = ["search", search_text]
    recommend_command = ["recommend", *product_ids[:2]]
    time_commands(home_path, ["--help"], ["status"], ["db", "status"], ["query", "RETURN 1"])
    time_commands(home_path, ["complete", product_ids[0]], ["rules"])
    time_commands(home_path, search_command, search_command, recommend_command, recommend_command)
    import_seconds = measure_seconds(partial(subprocess.run, [sys.executable, "-c", SERVING_IMPORTS], check=True))
    print(f"{import_seconds:8.2f} s  imports of search and recommend")
    time_commands(
        home_path,
        ["export", "--relation", "complement", "--format", "csv"],
        ["embeddings", "--out", output_directory / "vectors.parquet"],
        ["report", "--out", output_directory / "report.html"],
        ["bloom", "--out", output_directory / "bloom.json"],
    )


def time_shop_methods(shop: Shop, product_ids: list[str], search_texts: list[str]) -> None:
    """Time the read methods of `shop` and each shipped query."""
    baskets = [product_ids[start : start + BASKET_SIZE] for start in range(len(product_ids) - BASKET_SIZE + 1)]
    time_calls("Shop.search", [partial(shop.search, text) for text in search_texts])
    time_calls("Shop.recommend", [partial(shop.recommend, *basket) for basket in baskets])
    time_calls("Shop.lists", [partial(shop.lists, product_id) for product_id in product_ids])
    time_calls("Shop.status", [shop.status] * STATUS_CALL_COUNT)
    parameter_values = {
        "product": product_ids[0],
        "other": product_ids[1],
        "text": search_texts[0],
        "word": search_texts[0].split()[0].lower(),
    }
    for name, signature in shop.queries()[["name", "parameters"]].itertuples(index=False):
        required_parameters = {key: value for key, value in parameter_values.items() if f"{key}=..." in signature}
        time_calls(f"Shop.query({name!r})", [partial(shop.query, name, required_parameters)] * QUERY_CALL_COUNT)


def time_write_commands(home_path: Path, product_ids: list[str], output_directory: Path) -> None:
    """Time the commands that load, train, score, back up or restart."""
    stock_path = output_directory / "stock.csv"
    backup_path = output_directory / "shop.zip"
    pd.DataFrame({"product_id": product_ids[:SOLD_OUT_COUNT], "in_stock": "no"}).to_csv(stock_path, index=False)
    time_commands(
        home_path,
        ["load", stock_path],
        ["train", "--update"],
        ["complete", "--update"],
        ["forget", "--customer", "1"],
        ["db", "backup", backup_path],
        ["db", "restore", backup_path, "--force"],
        ["evaluate", "--model", "evidence"],
        ["db", "stop"],
        ["db", "start"],
    )


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--slow", action="store_true", help="also time the commands that modify the home")
    arguments = parser.parse_args()
    with open_home(arguments.home) as home_path, tempfile.TemporaryDirectory() as temporary_directory:
        output_directory = Path(temporary_directory)
        with Shop(home_path, managed=True) as shop:
            products = shop.query(SOLD_PRODUCTS_QUERY).sample(SAMPLE_SIZE, replace=True, random_state=0)
            product_ids = products["id"].tolist()
            search_texts = [" ".join(title.split()[-2:]) for title in products["title"]]
            time_read_commands(home_path, product_ids, search_texts[0], output_directory)
            time_shop_methods(shop, product_ids, search_texts)
        if arguments.slow:
            time_write_commands(home_path, product_ids, output_directory)


if __name__ == "__main__":
    main()
