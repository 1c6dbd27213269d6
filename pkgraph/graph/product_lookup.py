"""Resolution of a user's product reference to a product id."""

from pkgraph import cypher
from pkgraph.errors import InputError
from pkgraph.graph.client import GraphClient
from pkgraph.graph.storage import catalog_reader
from pkgraph.ingest.key_resolver import normalize_name

MAX_SUGGESTIONS = 5
MIN_SIMILARITY = 65  # on RapidFuzz's scale of 0 to 100


def resolve_product_id(graph: GraphClient, text: str) -> str:
    """Find the one product that `text` identifies.

    Args:
        graph: The database.
        text: An id, an alias, a SKU or a title.

    Returns:
        The product's id.

    Raises:
        InputError: No product matches, or several do. The message lists the candidates.
    """
    text = text.strip()
    if graph.execute_read(cypher.load_query("read/catalog/product_title"), id=text):
        return text
    products, key_resolver = catalog_reader.read_catalog(graph)
    titles = dict(zip(products["id"], products["title"].fillna(""), strict=True))
    matching_ids = sorted(key_resolver.find_candidates(text) & titles.keys())
    if len(matching_ids) > 1:
        # Unlike an old order line, a user's query refers to the product's current title.
        current_title_ids = [key for key in matching_ids if normalize_name(titles[key]) == normalize_name(text)]
        matching_ids = current_title_ids or matching_ids
    if len(matching_ids) == 1:
        return matching_ids[0]
    if matching_ids:
        raise InputError(
            f"{len(matching_ids):,} products are named {text!r}. Ask by id:{_format_products(matching_ids, titles)}"
        )
    message = f"No product has the id or name {text!r}."
    if similar_ids := _find_similar_products(text, titles):
        message += f" Near matches:{_format_products(similar_ids, titles)}"
    raise InputError(message)


def _find_similar_products(text: str, titles: dict[str, str]) -> list[str]:
    """Return the products whose id or title fuzzily matches `text`, by similarity and then by title length."""
    from rapidfuzz import fuzz

    query = text.casefold()
    similarities = {
        key: max(fuzz.ratio(query, key.casefold()), fuzz.partial_ratio(query, title.casefold().ljust(len(query))))
        for key, title in titles.items()
    }
    similar_ids = [key for key, similarity in similarities.items() if similarity >= MIN_SIMILARITY]
    return sorted(similar_ids, key=lambda key: (-similarities[key], len(titles[key]), key))


def _format_products(product_ids: list[str], titles: dict[str, str]) -> str:
    return "".join(f"\n  {key}  {titles[key]}".rstrip() for key in product_ids[:MAX_SUGGESTIONS])
