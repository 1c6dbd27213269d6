"""Generate a shop with long-tailed popularity and planted complements.

    python -m benchmarks.speed.generate_shop OUTPUT_DIRECTORY PRODUCT_COUNT SESSION_COUNT

A product's popularity is proportional to 1 / (rank + 20)^0.9. On average, an order has five lines and a customer has
five orders. Each product has one planted complement from another category, which is added to a quarter of its orders
and cannot be predicted from the catalog. The plain tables are written to OUTPUT_DIRECTORY/input, and the planted pairs
to OUTPUT_DIRECTORY/planted.parquet.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.support.arguments import create_parser

SESSIONS_PER_BATCH = 1_000_000
COMPLEMENT_PROBABILITY = 0.25
MEAN_LINES_PER_ORDER = 5
MEAN_ORDERS_PER_CUSTOMER = 5
POPULARITY_OFFSET = 20
POPULARITY_EXPONENT = 0.9
START_TIMESTAMP = 1_767_225_600  # 2026-01-01 00:00 UTC
SECONDS_PER_YEAR = 365 * 86_400

PRODUCTS_PER_WORD = 5
MIN_WORD_COUNT = 400
COMMON_WORD_COUNT = 200
SYLLABLES_PER_WORD = 3
WORDS_PER_BRAND = 10
PRODUCTS_PER_CATEGORY = 100
MIN_CATEGORY_COUNT = 10
CATEGORY_FANOUT = 10
PRICE_RANGE = (5, 45)

EVENT_SCHEMA = pa.schema(
    {"session_id": pa.int64(), "product_id": pa.int64(), "customer_id": pa.int64(), "timestamp": pa.timestamp("s")}
)


def generate_catalog(product_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return a products table with titles of random words and a three-level category hierarchy."""
    syllables = np.array([consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"])
    word_count = max(product_count // PRODUCTS_PER_WORD, MIN_WORD_COUNT)
    words = pd.Series(["".join(row) for row in rng.choice(syllables, (word_count, SYLLABLES_PER_WORD))])
    category_indices = np.arange(product_count) % max(product_count // PRODUCTS_PER_CATEGORY, MIN_CATEGORY_COUNT)

    def sample_words(vocabulary_size: int) -> pd.Series:
        return words[(vocabulary_size * rng.random(product_count) ** 2).astype(int)].reset_index(drop=True)

    def get_category_names(height: int) -> pd.Series:
        return words[::-1].iloc[category_indices // CATEGORY_FANOUT**height].reset_index(drop=True)

    leaf_names = get_category_names(0)
    title_words = [sample_words(size) for size in (word_count, word_count, COMMON_WORD_COUNT)]
    return pd.DataFrame(
        {
            "product_id": np.arange(product_count),
            "title": title_words[0] + " " + title_words[1] + " " + title_words[2] + " " + leaf_names,
            "brand": sample_words(word_count // WORDS_PER_BRAND),
            "category": get_category_names(2) + " > " + get_category_names(1) + " > " + leaf_names,
            "price": rng.uniform(*PRICE_RANGE, product_count).round(2),
        }
    )


def sample_complements(categories: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the index of each product's planted complement, avoiding the product's entry in `categories`."""
    complements = rng.permutation(len(categories))
    return np.where(categories[complements] == categories, (complements + 1) % len(categories), complements)


def write_events(path: Path, complements: np.ndarray, session_count: int, rng: np.random.Generator) -> None:
    """Write `session_count` orders, evenly spaced over one year, to the Parquet file `path`."""
    product_count = len(complements)
    products_by_rank = rng.permutation(product_count)
    cumulative_weights = (1 / (np.arange(product_count) + POPULARITY_OFFSET) ** POPULARITY_EXPONENT).cumsum()
    mean_extra_lines = MEAN_LINES_PER_ORDER / (1 + COMPLEMENT_PROBABILITY) - 1
    customer_count = max(session_count // MEAN_ORDERS_PER_CUSTOMER, 1)
    with pq.ParquetWriter(path, EVENT_SCHEMA) as writer:
        for start in range(0, session_count, SESSIONS_PER_BATCH):
            batch_sessions = np.arange(start, min(start + SESSIONS_PER_BATCH, session_count))
            base_sessions = np.repeat(batch_sessions, 1 + rng.poisson(mean_extra_lines, len(batch_sessions)))
            line_count = len(base_sessions)
            ranks = np.searchsorted(cumulative_weights, rng.random(line_count) * cumulative_weights[-1])

            # A line that is repeated has its product replaced by the complement in the second copy.
            line_indices = np.repeat(np.arange(line_count), 1 + (rng.random(line_count) < COMPLEMENT_PROBABILITY))
            is_first_copy = np.diff(line_indices, prepend=-1) > 0
            base_products = products_by_rank[ranks][line_indices]
            product_ids = np.where(is_first_copy, base_products, complements[base_products])

            session_ids = base_sessions[line_indices]
            customer_ids = rng.integers(customer_count, size=len(batch_sessions))[session_ids - start]
            timestamps = START_TIMESTAMP + session_ids * SECONDS_PER_YEAR // session_count
            writer.write_table(pa.table([session_ids, product_ids, customer_ids, timestamps], schema=EVENT_SCHEMA))


def write_shop(output_directory: Path, product_count: int, session_count: int, seed: int = 0) -> None:
    """Write the plain tables and the planted pairs to `output_directory`."""
    rng = np.random.default_rng(seed)
    input_directory = output_directory / "input"
    input_directory.mkdir(parents=True, exist_ok=True)
    products = generate_catalog(product_count, rng)
    products.to_parquet(input_directory / "products.parquet")
    complements = sample_complements(products["category"].to_numpy(), rng)
    planted_pairs = pd.DataFrame({"source_id": np.arange(product_count), "target_id": complements})
    planted_pairs.astype(str).to_parquet(output_directory / "planted.parquet")
    write_events(input_directory / "events.parquet", complements, session_count, rng)


def main() -> None:
    """Generate a shop with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("product_count", type=int)
    parser.add_argument("session_count", type=int)
    arguments = parser.parse_args()
    write_shop(arguments.output_directory, arguments.product_count, arguments.session_count)


if __name__ == "__main__":
    main()
