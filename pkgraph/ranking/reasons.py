"""The `reason` and `novel` properties of inferred edges."""

import numpy as np
import pandas as pd
import pyarrow as pa

from pkgraph.ingest.derived.novelty import join_observed_counts
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.plain import SHOP_ORIGIN
from pkgraph.relations import Relation

DEFAULT_MODEL_REASON = "predicted from the product vectors"
MIN_REPORTED_LIFT = 1.5

_SHOPPER_COUNT_SQL = "format('{:,} shopper{}', support, if(support = 1, '', 's'))"
_LIFT_SQL = f"if(lift >= {MIN_REPORTED_LIFT} AND support > 1, format(', {{:,}} times chance', round(lift)::BIGINT), '')"
_LINK_ORIGIN_SQL = f"if(origin = '{SHOP_ORIGIN}', 'picked by the shop', 'linked in the shop''s own data')"
_SUPPLIED_CASE = f"WHEN supplied > 0 THEN {_LINK_ORIGIN_SQL}"
# A count does not explain a supplied link, and a count near chance explains little, so both get a second reason.
_SECOND_REASON_SQL = f"""CASE
    WHEN supplied > 0 THEN '; ' || {_LINK_ORIGIN_SQL}
    WHEN support = 1 OR lift < {MIN_REPORTED_LIFT} THEN '; ' || model_reason
    ELSE ''
END"""
_SESSION_CASES = f"WHEN support > 0 THEN {_SHOPPER_COUNT_SQL} || ' VERB both' || {_LIFT_SQL} || {_SECOND_REASON_SQL}"

# For each relation, the reason that its observed edge gives. A pair that matches no case gets the model's reason.
_OBSERVED_CASES = {
    "complement": f"{_SESSION_CASES.replace('VERB', 'bought')} {_SUPPLIED_CASE}",
    "co_view": f"{_SESSION_CASES.replace('VERB', 'viewed')} {_SUPPLIED_CASE}",
    "substitute": _SUPPLIED_CASE,
    "describe": "WHEN count > 0 THEN 'on its page'",
    # The last case holds after `forget` has deleted the clicks that the model's reason counts.
    "search": f"""
        WHEN support > 0 THEN {_SHOPPER_COUNT_SQL} || ' clicked it after searching this word' {_SUPPLIED_CASE}
        WHEN model_reason LIKE '% clicked it after this search' THEN '{DEFAULT_MODEL_REASON}'
    """,
    "is_a": """WHEN "primary" IS NOT NULL THEN 'its current category'""",
}


def explain_candidates(workspace: Workspace, relation: Relation, candidates: pd.DataFrame) -> pd.DataFrame:
    """Compute `novel` and `reason` from the current counts over all sessions.

    Args:
        workspace: The shop's data.
        relation: The relation of the candidates.
        candidates: The ids `source` and `target`, `model_reason` and `caveat`.

    Returns:
        `candidates` with the two columns added or replaced.
    """
    names = ("source", "target", "model_reason", "caveat")
    columns = {name: pa.array(candidates[name], pa.large_string()) for name in names}
    batch = pa.table(columns | {"position": np.arange(len(candidates))})
    workspace.execute_with_batch(batch, "CREATE OR REPLACE TABLE candidates_to_explain AS FROM batch")
    explanations = workspace.fetch_frame(f"""
        SELECT NOT is_observed AS novel, CASE {_OBSERVED_CASES[relation.name]} ELSE model_reason END || caveat AS reason
        FROM ({join_observed_counts(workspace, relation, "candidates_to_explain")}) ORDER BY position
    """)
    return candidates.assign(novel=explanations["novel"].to_numpy(bool), reason=explanations["reason"].array)


def get_model_reasons(predictions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the `model_reason` and the `caveat` of each prediction, with defaults for a model that gives none."""
    model_reasons, caveats = (
        predictions[name].to_numpy(object) if name in predictions else np.full(len(predictions), default, object)
        for name, default in (("model_reason", DEFAULT_MODEL_REASON), ("caveat", ""))
    )
    return model_reasons, caveats
