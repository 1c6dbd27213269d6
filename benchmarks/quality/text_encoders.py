"""Compare text encoders on a catalog, by quality and by processor time.

    python -m benchmarks.quality.text_encoders DATA_DIRECTORY [--transformers NAME...]

DATA_DIRECTORY contains products.parquet with the columns `title` and `category`. For a sample of the products, the
script prints how often the nearest category name is the product's own, and how often the nearest other title is in its
category. The default models are always measured. `--transformers` adds sentence-transformers models, on the CPU.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.support.arguments import create_parser
from pkgraph.knowledge.encoder import HUB_MODELS, TextEncoder, load_encoder
from pkgraph.models.matching.encoder import SentenceEncoder
from pkgraph.text import CATEGORY_SEPARATOR

SAMPLE_SIZE = 1_000


def evaluate_encoder(encoder: TextEncoder, products: pd.DataFrame) -> str:
    """Return a line with both accuracies of `encoder`, and the processor time that it takes for the titles."""
    start_time = time.process_time()
    title_vectors = encoder.encode_texts(products["title"].tolist())
    seconds = time.process_time() - start_time
    categories, category_names = pd.factorize(products["category"].str.split(CATEGORY_SEPARATOR).str[-1])
    nearest_categories = (title_vectors @ encoder.encode_texts(category_names.tolist()).T).argmax(1)
    cosines = title_vectors @ title_vectors.T
    np.fill_diagonal(cosines, -np.inf)
    return (
        f"category name {np.mean(nearest_categories == categories):.1%}, "
        f"nearest title {np.mean(categories[cosines.argmax(1)] == categories):.1%}, "
        f"{seconds:.2f} s for {len(products):,} titles"
    )


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--transformers", nargs="+", default=[])
    arguments = parser.parse_args()
    products = pd.read_parquet(arguments.data_directory / "products.parquet", columns=["title", "category"]).dropna()
    products = products.sample(min(len(products), SAMPLE_SIZE), random_state=0)
    for name in [*HUB_MODELS, *arguments.transformers]:
        encoder = load_encoder(name) if name in HUB_MODELS else SentenceEncoder(name, torch.device("cpu"))
        if encoder:
            print(f"{name}: {evaluate_encoder(encoder, products)}", flush=True)


if __name__ == "__main__":
    main()
