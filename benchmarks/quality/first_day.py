"""The lists and searches of a catalog with no orders, under default settings, as a sample to label.

    python -m benchmarks.quality.first_day CATALOG [--queries FILE] [--links FILE]

It prints the share of the products on sale that have three complements, and the top three complements and substitutes
of 50 random lists each. `--queries` has one search per line, whose first result is printed. `--links` is Magento's
fixture format of the shop's own complements, which are not loaded: the share of them in the lists is printed.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.support.arguments import create_parser
from pkgraph import Shop

SAMPLE_SIZE = 50
TOP_K = 3
SEED = 0


def print_sample(lists: pd.DataFrame) -> None:
    """Print the source and the first TOP_K targets of SAMPLE_SIZE random `lists`."""
    source_ids = lists["source_id"].drop_duplicates().sample(frac=1, random_state=SEED)[:SAMPLE_SIZE]
    for source_id in source_ids:
        rows = lists[lists["source_id"] == source_id].head(TOP_K)
        print(f"{rows['source'].iloc[0]} -> {' | '.join(rows['target'])}")


def print_link_recall(lists: pd.DataFrame, path: Path) -> None:
    """Print how many of the links in the file `path` are in `lists`."""
    links = pd.read_csv(path, dtype=str)
    links = links.assign(target_id=links["linked_sku"].str.split()).explode("target_id")
    pairs = links.rename(columns={"sku": "source_id"})[["source_id", "target_id"]]
    print(f"{len(pairs.merge(lists))} of the shop's {len(pairs)} links are in the lists")


def main() -> None:
    """Run the default model on a catalog, and print its coverage and a sample of its results."""
    parser = create_parser(__doc__)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("--queries", type=Path)
    parser.add_argument("--links", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as home, Shop(home, managed=True) as shop:
        try:
            shop.run(arguments.catalog)
            on_sale_ids = shop.query("MATCH (p:Product {available: true}) WHERE p.service IS NULL RETURN p.id AS id")[
                "id"
            ]
            for relation in ("complement", "substitute"):
                lists = shop.export(relation)
                lists = lists[lists["source_id"].isin(on_sale_ids)]
                full_share = (lists["source_id"].value_counts() >= TOP_K).sum() / len(on_sale_ids)
                print(f"\n{relation}: {full_share:.1%} of {len(on_sale_ids)} products on sale have {TOP_K}")
                print_sample(lists)
                if arguments.links and relation == "complement":
                    print_link_recall(lists, arguments.links)
            for query in arguments.queries.read_text(encoding="utf-8").splitlines() if arguments.queries else ():
                print(f"{query} => {''.join(shop.search(query, top=1)['target'])}")
        finally:
            shop.stop()


if __name__ == "__main__":
    main()
