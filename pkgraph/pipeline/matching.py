"""`match`: the mapping of the shop's categories to a standard taxonomy, and the Merchant Center feed."""

import os
from pathlib import Path

import pandas as pd

from pkgraph.errors import InputError, StateError
from pkgraph.graph import category_matches, journal, nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.schema import CATEGORY, MAPS_TO, PRODUCT
from pkgraph.loaders.inputs import TableInput, open_table
from pkgraph.loaders.plain import TableSchema
from pkgraph.loaders.taxonomy import Taxonomy, read_taxonomy
from pkgraph.models.registry import MAX_SEED
from pkgraph.pipeline.serving import request_tables
from pkgraph.progress import format_count, log_info
from pkgraph.text import CATEGORY_SEPARATOR, parse_category_paths, split_category_path

SEED_TABLE = TableSchema("matches", ("source_id", "target_id"), ("confirmed",))
CONFIRMATION_VALUES = {
    **dict.fromkeys(("yes", "y", "x", "true", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
}
MAX_TITLES_PER_CATEGORY = 50


def match_categories(
    database: Database,
    taxonomy_path: str | os.PathLike[str],
    seeds: TableInput | None,
    top: int,
    encoder: str | None,
    seed: int,
    device: str,
    encoding: str,
) -> pd.DataFrame:
    """Match the shop's categories to a taxonomy, and write the matches to the graph.

    Args:
        database: The shop's database.
        taxonomy_path: The taxonomy file.
        seeds: A table of reviewed matches, which updates the stored confirmations.
        top: The maximum number of targets per category.
        encoder: The name or directory of a sentence-transformers model, which replaces the default encoder.
        seed: The random seed.
        device: The torch device, or "auto".
        encoding: The encoding of the input files.

    Returns:
        The rows of `align`, with the columns `target_code` and `confirmed`.

    Raises:
        InputError: An option or an input file is invalid.
        StateError: The shop has no categories.
    """
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED}, not {seed}.")
    taxonomy = read_taxonomy(Path(taxonomy_path), encoding)
    graph = database.require_loaded_graph()
    with graph.hold_writer_lock():
        journal.require_finished_loads(graph)
        category_paths = nodes.read_node_keys(graph, CATEGORY)
        if not category_paths:
            raise StateError("The shop has no categories to match. Load a catalog with the column `category`.")
        confirmations = _read_confirmations(graph, taxonomy)
        if seeds is not None:
            reviews = _read_reviews(seeds, encoding, set(category_paths), taxonomy)
            confirmations = _apply_reviews(confirmations, reviews)
        valid_confirmations = confirmations[confirmations["path"].isin(taxonomy.categories["path"])]
        if skipped_count := len(confirmations) - len(valid_confirmations):
            log_info(f"Skipped {format_count(skipped_count, 'confirmed row')} whose target is not in this file.")
        # Imported here, so that invalid input is reported before torch loads.
        from pkgraph.api.alignment import Ontology, align

        log_info(f"Matching the shop's categories to the {taxonomy.name} taxonomy")
        matches = align(
            Ontology.from_paths(category_paths, _sample_titles(graph)),
            Ontology.from_paths(taxonomy.categories["path"]),
            seeds=valid_confirmations.rename(columns={"source": "source_id", "path": "target_id"}),
            top=top,
            encoder=encoder,
            products=True,
            seed=seed,
            device=device,
        )
        matches["target_code"] = matches["target_id"].map(taxonomy.categories.set_index("path")["code"])
        edges = matches.rename(columns={"source_id": "source", "target_id": "path", "target_code": "code"})
        category_matches.replace_matches(graph, taxonomy.name, edges, confirmations)
    top_matches = matches[matches["rank"] == 1]
    log_info(
        f"Matched {len(top_matches):,} of {len(category_paths):,}: "
        f"{len(valid_confirmations):,} confirmed, {top_matches['review'].sum():,} to review."
    )
    return matches.assign(confirmed=(matches["reason"] == "confirmed").map({True: "yes", False: ""}))


def build_merchant_feed(database: Database, with_unreviewed: bool) -> pd.DataFrame:
    """Build a supplemental Merchant Center feed from the stored matches to Google's taxonomy.

    Args:
        database: The shop's database.
        with_unreviewed: Whether to include the products whose match is flagged for review.

    Returns:
        Columns `id` and `google_product_category`.

    Raises:
        StateError: No product has a match in Google's taxonomy.
    """
    rows = category_matches.read_google_categories(database.require_loaded_graph())
    if rows.empty:
        raise StateError("No product has a Google category yet. Run `pkgraph match` on Google's taxonomy file.")
    if flagged_count := int(rows["review"].sum()):
        flagged_products = f"{format_count(flagged_count, 'product')} whose match is flagged for review"
        if with_unreviewed:
            log_info(f"The feed includes {flagged_products}.")
        else:
            log_info(
                f"The feed excludes {flagged_products}. "
                "Confirm the correct rows of the output, upper levels first, and pass the file as --seeds."
            )
    if not with_unreviewed:
        rows = rows[~rows["review"]]
    return rows.drop(columns="review").reset_index(drop=True)


def validate_feed_taxonomy(taxonomy_path: Path, encoding: str) -> None:
    """Check that a file is Google's taxonomy, as `--feed` requires.

    Args:
        taxonomy_path: The taxonomy file.
        encoding: Its encoding.

    Raises:
        InputError: The file is not Google's taxonomy.
    """
    if read_taxonomy(taxonomy_path, encoding).name != "google":
        raise InputError(
            f"--feed needs Google's taxonomy, whose first line names its version. {taxonomy_path} is another taxonomy."
        )


def _sample_titles(graph: GraphClient) -> pd.DataFrame:
    """Return a deterministic random sample of each category's distinct product titles."""
    products = nodes.read_string_properties(graph, PRODUCT, "title", "category").to_pandas().dropna()
    paths_by_value = {value: parse_category_paths(value) for value in products["category"].unique()}
    titles = products.assign(id=products["category"].astype(object).map(paths_by_value.get))[["id", "title"]]
    titles = titles.explode("id").dropna().drop_duplicates()
    return titles.sample(frac=1, random_state=0).groupby("id").head(MAX_TITLES_PER_CATEGORY)


def _build_path_lookup(taxonomy: Taxonomy) -> dict[str, str]:
    """Return a mapping from each category's code, and from its path, to its path."""
    paths = taxonomy.categories["path"]
    return dict(zip(taxonomy.categories["code"], paths, strict=True)) | {path: path for path in paths}


def _read_confirmations(graph: GraphClient, taxonomy: Taxonomy) -> pd.DataFrame:
    """Return the confirmed matches with this file's paths, resolved by code, which is stable across languages."""
    stored_matches = category_matches.read_matches(graph, MAPS_TO)
    path_lookup = _build_path_lookup(taxonomy)
    code_by_path = dict(zip(taxonomy.categories["path"], taxonomy.categories["code"], strict=True))
    rows = []
    for match in stored_matches[stored_matches["taxonomy"] == taxonomy.name].itertuples():
        path = path_lookup.get(match.code, match.path)
        rows.append((match.source, path, code_by_path.get(path, match.code)))
    return pd.DataFrame(rows, columns=["source", "path", "code"])


def _read_reviews(seeds: TableInput, encoding: str, category_paths: set[str], taxonomy: Taxonomy) -> pd.DataFrame:
    """Return the reviewed rows as `source`, `path`, `code` and `is_confirmed`, which defaults to true."""
    with open_table(seeds, encoding, expected_table=SEED_TABLE) as table:
        has_confirmed_column = "confirmed" in table.columns
    path_lookup = _build_path_lookup(taxonomy)
    rows = []
    for row in request_tables.read_request_table(seeds, SEED_TABLE, encoding).itertuples():
        value = row.confirmed.strip().lower() if has_confirmed_column else "yes"
        if not value:
            continue
        location = f"{table.name}, {table.unit} {row.line}"
        source = CATEGORY_SEPARATOR.join(split_category_path(row.source_id))
        target = CATEGORY_SEPARATOR.join(split_category_path(row.target_id))
        if value not in CONFIRMATION_VALUES:
            raise InputError(f"{location}: confirmed must be yes, no or empty, not {row.confirmed!r}.")
        if source not in category_paths:
            raise InputError(f"{location}: the shop has no category {source!r}.")
        if target not in path_lookup:
            raise InputError(f"{location}: the taxonomy has no category {target!r}. Give its full path or its id.")
        rows.append((source, path_lookup[target], CONFIRMATION_VALUES[value]))
    if not rows:
        raise InputError(f"{table.name}: no row is confirmed. Write yes in the column `confirmed` of the correct rows.")
    reviews = (
        pd.DataFrame(rows, columns=["source", "path", "is_confirmed"]).drop_duplicates().merge(taxonomy.categories)
    )
    confirmed_sources = reviews["source"][reviews["is_confirmed"]]
    duplicate_sources = confirmed_sources[confirmed_sources.duplicated()]
    if len(duplicate_sources):
        raise InputError(f"{table.name}: {duplicate_sources.iloc[0]!r} has two confirmed rows. Keep one.")
    return reviews


def _apply_reviews(confirmations: pd.DataFrame, reviews: pd.DataFrame) -> pd.DataFrame:
    """Replace a category's confirmation with a confirmed review, and remove one that a review rejects."""
    reviewed_pairs = reviews[["source", "path"]].drop_duplicates()
    is_reviewed = confirmations.merge(reviewed_pairs, how="left", indicator=True)["_merge"] == "both"
    new_confirmations = reviews.loc[reviews["is_confirmed"], confirmations.columns]
    return pd.concat([new_confirmations, confirmations[~is_reviewed]]).drop_duplicates("source")
