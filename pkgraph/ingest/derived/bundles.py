"""Count what sells together beyond plain pairs: at full price, in triples, and by category."""

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.cooccurrence import PACKED_INDEX_BITS, pack_indices
from pkgraph.ingest.base_workspace import BaseWorkspace
from pkgraph.ingest.derived.constants import MIN_LIFT
from pkgraph.ingest.derived.definition import register_table
from pkgraph.ingest.derived.pair_counting import count_pairs, fetch_session_lines

MIN_CATEGORY_SUPPORT = 2

_PURCHASES_SQL = "FROM baskets WHERE event = 'purchase'"


@register_table("full_price_pairs", inputs=("baskets", "counted_complements"))
def build_full_price_pairs(workspace: BaseWorkspace) -> None:
    """Create `full_price_pairs`: the complements' counts without promoted lines. It is empty if no line is promoted."""
    has_promotions = bool(workspace.fetch_value(f"SELECT bool_or(promoted) {_PURCHASES_SQL}"))
    lines = fetch_session_lines(workspace, f"{_PURCHASES_SQL} AND NOT promoted AND {has_promotions}")
    is_complement = """(source_index, target_index) IN (
        SELECT least(source_index, target_index), greatest(source_index, target_index) FROM counted_complements
    )"""
    count_pairs(workspace, lines, "full_price_pairs", predicate=is_complement)


@register_table("category_pair_counts", inputs=("baskets", "categories", "product_categories", "products", "services"))
def build_category_pair_counts(workspace: BaseWorkspace) -> None:
    """Create `category_pair_counts`: the counts of the pairs of primary categories that have a high lift."""
    category_lines = f"""
        SELECT DISTINCT session, shopper, category_index AS product_index FROM ({_PURCHASES_SQL})
        JOIN (FROM product_categories WHERE "primary") USING (product_index) JOIN categories USING (path)
        WHERE product_index NOT IN (SELECT product_index FROM products JOIN services USING (id))
    """
    lines = fetch_session_lines(workspace, category_lines)
    count_pairs(workspace, lines, "category_pair_counts", MIN_CATEGORY_SUPPORT, f"lift >= {MIN_LIFT}")


@register_table("frequent_triples", inputs=("baskets", "products", "triple_candidates"))
def build_frequent_triples(workspace: BaseWorkspace) -> None:
    """Create `frequent_triples`: the candidate `third_index` that most shoppers add to a pair."""
    is_in_triple = "product_index IN (SELECT unnest(candidates || [source_index, target_index]) FROM triple_candidates)"
    lines = fetch_session_lines(workspace, f"{_PURCHASES_SQL} AND NOT promoted AND {is_in_triple}")
    session_count = int(lines["session"].max(initial=0)) + 1
    product_count = workspace.fetch_value("SELECT count(*) FROM products")
    shopper_by_session = np.zeros(session_count, np.int32)
    shopper_by_session[lines["session"]] = lines["shopper"]
    indptr = np.searchsorted(lines["session"], np.arange(session_count + 1, dtype=np.int32))
    products_by_session = sparse.Matrix(
        (np.ones(len(lines["product_index"]), bool), lines["product_index"], indptr), (session_count, product_count)
    )
    sessions_by_product = sparse.transpose_csr(products_by_session)

    rows = []
    for first_product, second_product, candidates in workspace.fetch_rows("FROM triple_candidates"):
        shared_sessions = sessions_by_product[first_product].multiply(sessions_by_product[second_product]).indices
        session_indices, candidate_indices = products_by_session[shared_sessions][:, candidates].nonzero()
        shoppers = shopper_by_session[shared_sessions[session_indices]]
        supports = np.bincount(np.unique(pack_indices(candidate_indices, shoppers)) >> PACKED_INDEX_BITS)
        if len(supports):
            rows.append((first_product, second_product, candidates[supports.argmax()], int(supports.max())))
    workspace.create_table(
        "frequent_triples", "source_index INT, target_index INT, third_index INT, with_third BIGINT", rows
    )
