"""Time a merchandiser's weekly queries and the HTML report on a large shop.

    python -m benchmarks.speed.weekly_queries DATA_DIRECTORY HOME

DATA_DIRECTORY contains products.parquet and events.parquet. Stock, costs, drafts, promotions, curated links and
searches are generated. If HOME is new, lists are published twice: without the last 5% of the events, and then with
them. The script prints each query's row count and server time, the times of a stock update and of a new rule, and the
times to write and to render the report.
"""

import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import neo4j
import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.support.arguments import create_parser
from pkgraph import cypher
from pkgraph.shop import Shop

QUERY_NAMES = (
    *("sold-out", "add-ons", "why", "launch", "bundles"),
    *("delist", "searches", "overstock", "catalog-check", "changes"),
)
REPEAT_COUNT = 5
DEFAULT_PRICE = 3.0
COST_RATIO_RANGE = (0.4, 0.8)
SOLD_OUT_FRACTION = 0.05
DRAFT_FRACTION = 0.1  # of the products without events
PROMOTION_FRACTION = 0.15
SEARCH_COUNT = 30_000
ABANDONED_SEARCH_FRACTION = 0.3  # searches without a click or a purchase
CURATED_LINK_COUNT = 300
INITIAL_EVENT_FRACTION = 0.95
STOCK_UPDATE_COUNT = 500


def add_catalog_columns(products: pd.DataFrame, events: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return `products` with a price in every row, and generated `cost`, `in_stock` and `status` columns."""
    product_count = len(products)
    prices = products.get("price", pd.Series(np.nan, products.index)).fillna(DEFAULT_PRICE)
    costs = (prices * rng.uniform(*COST_RATIO_RANGE, product_count)).round(2)
    quantities = rng.lognormal(mean=3, sigma=1.5, size=product_count).astype(int)
    is_available = rng.random(product_count) > SOLD_OUT_FRACTION
    is_draft = ~products["product_id"].isin(events["product_id"]) & (rng.random(product_count) < DRAFT_FRACTION)
    return products.assign(
        price=prices,
        cost=costs,
        in_stock=np.where(is_available, quantities, 0),
        status=np.where(is_draft, "draft", "active"),
    )


def generate_searches(products: pd.DataFrame, events: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return search events whose query is the first two title words of the product of a sampled event."""
    titles = products.set_index("product_id")["title"]
    searches = events.sample(SEARCH_COUNT, random_state=0).assign(event="search", promotion=None)
    searches["query"] = searches["product_id"].map(titles).str.split().str[:2].str.join(" ")
    is_abandoned = rng.random(len(searches)) < ABANDONED_SEARCH_FRACTION
    searches.loc[is_abandoned, ["session_id", "product_id", "customer_id"]] = None
    searches["session_id"] = searches["session_id"].fillna("lost " + searches.index.to_series().astype(str))
    return searches


def build_tables(data_directory: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the products, events and links of `data_directory`, extended with generated data."""
    rng = np.random.default_rng(0)
    events = pd.read_parquet(data_directory / "events.parquet")
    products = add_catalog_columns(pd.read_parquet(data_directory / "products.parquet"), events, rng)
    events["promotion"] = np.where(rng.random(len(events)) < PROMOTION_FRACTION, "weekly offer", np.array(None))
    searches = generate_searches(products, events, rng)
    source_ids = events["product_id"].value_counts().index[:CURATED_LINK_COUNT]
    links = pd.DataFrame(
        {"source_id": source_ids, "relation": "complement", "target_id": rng.permutation(source_ids), "origin": "shop"}
    )
    return products, pd.concat([events, searches]), links


@contextmanager
def report_duration(label: str) -> Iterator[None]:
    """Print `label` and the block's wall time."""
    start_time = time.perf_counter()
    yield
    print(f"{label}: {time.perf_counter() - start_time:.1f} s", flush=True)


def populate_shop(shop: Shop, products: pd.DataFrame, events: pd.DataFrame, links: pd.DataFrame) -> None:
    """Publish two runs, so that the `changes` query has results, and store an evaluation for the report."""
    is_initial = events["timestamp"] <= events["timestamp"].quantile(INITIAL_EVENT_FRACTION)
    shop.run(products, events[is_initial], links)
    shop.load(events[~is_initial])
    shop.complete()
    shop.evaluate("evidence")


def time_updates(shop: Shop, products: pd.DataFrame, links: pd.DataFrame) -> None:
    """Time a catalog load that changes the stock, and the application of a new block rule."""
    with report_duration(f"Loading a catalog in which {STOCK_UPDATE_COUNT} products sell out"):
        is_sold_out = products.index.isin(products.sample(STOCK_UPDATE_COUNT).index)
        shop.load(products.assign(in_stock=products["in_stock"].mask(is_sold_out, 0)))
    with report_duration("Applying a new rule"):
        blocked_id = links["target_id"].sample().item()
        (shop.home.path / "rules.toml").write_text(f'[[block]]\nproduct = "{blocked_id}"')
        shop.rules()


def time_queries(shop: Shop) -> None:
    """Print the first and the median execution time of each query, as reported by Neo4j."""
    connection = shop.connection(show_password=True).set_index("item")["value"]
    credentials = (connection["username"], connection["password"])
    product_id = shop.query("bundles")["ids"][0][0]
    with neo4j.GraphDatabase.driver(
        connection["address"], auth=credentials, notifications_min_severity="OFF"
    ) as driver:
        for name in QUERY_NAMES:
            query = cypher.load_named_queries()[name]
            durations_ms = []
            for _ in range(REPEAT_COUNT):
                rows, summary, _ = driver.execute_query(query.text, {"product": product_id} | query.defaults)
                assert summary.result_available_after is not None and summary.result_consumed_after is not None
                durations_ms.append(summary.result_available_after + summary.result_consumed_after)
            median_ms = statistics.median(durations_ms)
            print(f"{name:15}{len(rows):4} rows  first {durations_ms[0]:5} ms  median {median_ms:5} ms")


def time_report_rendering(report_path: Path) -> None:
    """Print the time that Chromium takes to load `report_path` and paint its first frame."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with report_duration(f"Rendering the {report_path.stat().st_size / 1e6:.1f} MB report in Chromium"):
            page.goto(report_path.as_uri())
            page.evaluate("new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))")


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("home", type=Path)
    arguments = parser.parse_args()

    products, events, links = build_tables(arguments.data_directory)
    with Shop(arguments.home, managed=True) as shop:
        report_path = shop.home.path / "report.html"
        try:
            if not shop.home.exists:
                populate_shop(shop, products, events, links)
            time_updates(shop, products, links)
            time_queries(shop)
            with report_duration("Writing the report"):
                shop.report(report_path)
        finally:
            shop.stop()
    time_report_rendering(report_path)


if __name__ == "__main__":
    main()
