"""Matching the ids of a staged catalog to stored products that the file names in another way."""

from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace
from pkgraph.progress import format_count


def match_stored_ids(workspace: Workspace, staged: StagedInput) -> None:
    """Replace the new ids in a catalog that would only duplicate a stored product, and report them.

    Args:
        workspace: Holds the stored `catalog`.
        staged: A catalog input, whose table is modified in place.
    """
    # A spreadsheet strips the zeros of all numeric ids, so a file that has one with a zero was not saved by one.
    has_lost_zeros = f"""
        regexp_full_match(stored.product_id, '0[0-9]+') AND coalesce(incoming.title = stored.title, true)
        AND NOT EXISTS (FROM {staged.table} WHERE regexp_full_match(product_id, '0[0-9]+'))
    """
    if id_count := _replace_ids(workspace, staged, "ltrim(stored.product_id, '0')", has_lost_zeros):
        staged.source.messages.append(
            f"matched {format_count(id_count, 'id')} to stored ids whose leading zeros a spreadsheet has removed."
        )
    if "sku" in staged.columns and "title" not in staged.columns:  # a list of stock or prices by SKU
        _replace_ids(workspace, staged, "stored.sku", "incoming.sku = incoming.product_id")


def _replace_ids(workspace: Workspace, staged: StagedInput, stored_key_sql: str, condition: str) -> int:
    """Replace each new id that equals `stored_key_sql` of exactly one stored row, and return the number of such ids."""
    id_pairs = workspace.fetch_arrow(f"""
        SELECT incoming.product_id AS new_id, min(stored.product_id) AS stored_id
        FROM {staged.table} AS incoming JOIN catalog AS stored ON incoming.product_id = {stored_key_sql}
        WHERE {condition} AND incoming.product_id NOT IN (SELECT product_id FROM catalog)
        GROUP BY new_id HAVING count(DISTINCT stored.product_id) = 1
    """)
    for column in ("product_id", "parent_id") if len(id_pairs) else ():
        workspace.execute_with_batch(
            id_pairs, f"UPDATE {staged.table} SET {column} = stored_id FROM batch WHERE {column} = new_id"
        )
    return len(id_pairs)
