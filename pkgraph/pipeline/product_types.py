"""`types`: each product's type, the links of a type, and a search of the known types."""

import pandas as pd

from pkgraph.errors import InputError
from pkgraph.graph import product_lookup
from pkgraph.graph.database import Database
from pkgraph.ingest.dataset_builder import build_knowledge
from pkgraph.knowledge.catalog import CatalogKnowledge
from pkgraph.knowledge.fit.vocabulary import normalize_text
from pkgraph.knowledge.overrides import TYPES_FILE_NAME, find_type, parse_overrides
from pkgraph.knowledge.type_graph import STRENGTHS, UNTYPED, TypeGraph
from pkgraph.pipeline.shop_data import open_current_workspace
from pkgraph.pipeline.type_overrides import read_override_text
from pkgraph.progress import format_count, log_info, log_warning
from pkgraph.text import CATEGORY_SEPARATOR

CONFIDENCE_DECIMALS = 2


def list_product_types(database: Database) -> pd.DataFrame:
    """Return the `id`, `title`, `type` and `confidence` of each product that is not retired."""
    knowledge = _read_knowledge(database)
    log_type_summary(knowledge)
    types = knowledge.product_types
    rows = knowledge.catalog[["id", "title"]].assign(
        type=types["type_index"].map(knowledge.type_graph.types["name"]),
        confidence=types["confidence"].round(CONFIDENCE_DECIMALS).where(types["type_index"] != UNTYPED),
    )
    return rows[knowledge.catalog["listed"]].reset_index(drop=True)


def list_type_links(database: Database, name: str) -> pd.DataFrame:
    """Return the links that hold for a type, strongest first.

    Args:
        database: The shop's database.
        name: The name of a type, or else the id, SKU or title of a product.

    Returns:
        The `target`, `strength`, `reason` and `match` of each link, its `origin`, and the number of `products` that
        it offers.

    Raises:
        InputError: `name` is neither a type nor a typed product.
    """
    knowledge = _read_knowledge(database)
    graph = knowledge.type_graph
    source = _resolve_source_type(database, knowledge, name)
    product_counts = knowledge.product_types["type_index"][knowledge.catalog["listed"]].value_counts()
    pairs = graph.inherit_links([source], range(len(graph.types)))
    link_counts = pairs["target"].map(product_counts).groupby(pairs["link"]).sum().astype(int)
    links = graph.links.iloc[link_counts.index]
    type_names = graph.types["name"]
    rows = pd.DataFrame(
        {
            "source": links["source"].map(type_names),
            "target": links["target"].map(type_names),
            "strength": links["strength"],
            "products": link_counts,
            "reason": links["reason"],
            "match": links["match"].map(", ".join),
            "origin": links["is_custom"].map({True: TYPES_FILE_NAME, False: "shipped"}),
        }
    )
    return rows.sort_values(
        "strength", key=lambda column: column.map(STRENGTHS.index), kind="stable", ignore_index=True
    )


def find_types(database: Database, text: str) -> pd.DataFrame:
    """Return the `type`, `group`, `ancestors` and `names` of each type with `text` in a name or an ancestor."""
    graph_client = database.connect() if database.external_config else None
    graph = parse_overrides(read_override_text(database.home, graph_client)).graph
    names = graph.names.drop_duplicates(["type_index", "text"]).groupby("type_index")["text"].agg(", ".join)
    rows = pd.DataFrame(
        {
            "type": graph.types["name"],
            "group": graph.types["is_group"],
            "ancestors": [_format_ancestors(graph, index) for index in graph.types.index],
            "names": names.reindex(graph.types.index, fill_value=""),
        }
    )
    searched_texts = (rows["type"] + "\n" + rows["ancestors"] + "\n" + rows["names"]).map(normalize_text)
    return rows[searched_texts.str.contains(normalize_text(text.strip()), regex=False)].reset_index(drop=True)


def log_type_summary(knowledge: CatalogKnowledge) -> None:
    """Log how many listed products of `knowledge` have a type, and each assignment that selects no product."""
    for error in parse_overrides(knowledge.override_text).assign_types(knowledge.catalog)[1]:
        log_warning(str(error))
    is_typed = (knowledge.product_types["type_index"] != UNTYPED)[knowledge.catalog["listed"]]
    log_info(f"Typed {is_typed.sum():,} of {format_count(len(is_typed), 'product')}")


def _read_knowledge(database: Database) -> CatalogKnowledge:
    graph = database.require_loaded_graph()
    override_text = read_override_text(database.home, graph)
    with open_current_workspace(graph) as workspace:
        return build_knowledge(workspace, override_text)


def _resolve_source_type(database: Database, knowledge: CatalogKnowledge, name: str) -> int:
    try:
        return find_type(knowledge.type_graph, name)
    except InputError as type_error:
        try:
            product_id = product_lookup.resolve_product_id(database.connect(), name)
        except InputError as product_error:
            raise InputError(f"{type_error} {product_error}") from None
    type_indices = knowledge.product_types["type_index"][knowledge.catalog["id"] == product_id]
    type_index = int(max(type_indices, default=UNTYPED))
    if type_index == UNTYPED:
        raise InputError(
            f"The product {product_id!r} has no type. Assign one in {database.home.path / TYPES_FILE_NAME}."
        )
    log_info(f"The product {product_id!r} has the type {knowledge.type_graph.types['name'][type_index]!r}")
    return type_index


def _format_ancestors(graph: TypeGraph, type_index: int) -> str:
    return CATEGORY_SEPARATOR.join(graph.types["name"].iat[index] for index in reversed(graph.ancestors[type_index]))
