"""The nodes that get a list, and the conversion of a model's predictions to candidates by id."""

import numpy as np
import pandas as pd
import pyarrow as pa

from pkgraph.ingest.derived.novelty import NODE_INDEX_SQL, NODE_TABLES
from pkgraph.ingest.workspace import Workspace
from pkgraph.ranking.reasons import get_model_reasons
from pkgraph.relations import Relation


def select_source_indices(workspace: Workspace, relation: Relation) -> np.ndarray:
    """Return the indices of the nodes that get a list: listed products, or words.

    A word that is a size or a code gets a list only if someone has searched for it.
    """
    if relation.source == "product":
        workspace.require("products")
        query = "SELECT product_index FROM products WHERE listed ORDER BY product_index"
    else:
        workspace.require("words", "observed_search")
        query = r"""
            SELECT word_index FROM words
            WHERE text IN (SELECT source FROM observed_search) OR regexp_full_match(text, '\D{2,}') ORDER BY word_index
        """
    return np.array(workspace.fetch_column(query), np.int64)


def map_candidates_to_ids(workspace: Workspace, relation: Relation, predictions: pd.DataFrame) -> pd.DataFrame:
    """Replace node indices with ids.

    Args:
        workspace: The shop's data.
        relation: The relation of the predictions.
        predictions: The indices `source` and `target`, and `score`, best first for each source.

    Returns:
        The columns `source`, `target`, `score`, `model_reason` and `caveat`, ordered by source and then best first.
    """
    workspace.require(*NODE_TABLES)
    columns = {name: predictions[name].to_numpy() for name in ("source", "target", "score")}
    model_reasons, caveats = (pa.array(texts, pa.string()) for texts in get_model_reasons(predictions))
    batch = pa.table(
        columns | {"position": np.arange(len(predictions)), "model_reason": model_reasons, "caveat": caveats}
    )
    workspace.execute_with_batch(batch, "CREATE OR REPLACE TABLE predictions AS FROM batch")
    return workspace.fetch_frame(f"""
        SELECT source_node.id AS source, target_node.id AS target, score, model_reason, caveat FROM predictions
        JOIN {NODE_INDEX_SQL[relation.source]} AS source_node ON source_node.node_index = predictions.source
        JOIN {NODE_INDEX_SQL[relation.target]} AS target_node ON target_node.node_index = predictions.target
        ORDER BY source_node.id, position
    """)
