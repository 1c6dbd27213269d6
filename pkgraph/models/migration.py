"""The migration of checkpoints from format 1 (release 0.1.0) to format 2. Only names change, never values."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

METADATA_KEYS = {
    "model": "model_name",
    "examples": "example_counts",
    "validation": "validation_mrr",
    "ranked": "ranker_request_counts",
    "category_pairs": "category_pair_count",
    "amounts": "dataset_sizes",
    "since": "fitted_at",
    "trained": "saved_at",
    "shop": "shop_id",
    "load": "load_number",
}
# The renamed keys inside the metadata fields that are dictionaries.
NESTED_METADATA_KEYS = {
    "dataset_sizes": {"page_words": "product_words", "rest": "aggregated_sessions"},
    "example_counts": {"page": "inverse_describe"},
    "validation_mrr": {"page": "inverse_describe"},
}
# Regular expressions and their replacements, which are applied in order to the name of every array.
ARRAY_NAME_PATTERNS = {
    r"^names$": "node_ids",
    r"^trees\.": "ranker.",
    # The PKG model
    r"^squares\.": "adagrad_sum.",
    r"\btables\.own_category$": "tables.residual_category",
    r"\btables\.": "embeddings.",
    r"\bpositions\.weight$": "position_embedding.weight",
    r"\bfrom_ball\.": "tangent_projection.",
    r"^points$": "poincare_embeddings",
    # The KGE models. JOIE contains their scorers.
    r"^(product|word|category)$": r"entity_embeddings.\1",
    r"^prior\.page$": "prior.inverse_describe",
    r"^prior\.": "log_prior.",
    r"\bscorer\.relations$": "scorer.relation_embeddings",
    r"\bscorer\.directions$": "scorer.projection_vectors",
    # P-Companion
    r"^features\.": "feature_embedding.",
    r"^layers\.": "encoder.",
    r"^query_types\.": "query_type_embedding.",
    r"^complement_types\.": "complement_type_embedding.",
    r"^transition\.": "type_transition.",
}
# The renamed arrays of JOIE, by exact name.
JOIE_ARRAY_NAMES = {
    "ontology.own": "ontology.node_embeddings",
    "ontology.layers.0.weight": "ontology.parent_transform.0.weight",
    "ontology.layers.0.bias": "ontology.parent_transform.0.bias",
    "instances.0.own": "instances.0.node_embeddings",
    "instances.0.common": "instances.0.bias",
    "instances.0.features": "instances.0.feature_embeddings",
    "instances.0.signs": "instances.0.typing_feature_embeddings",
    "instances.0.layers.0.weight": "instances.0.cross_view_transform.0.weight",
    "instances.0.layers.0.bias": "instances.0.cross_view_transform.0.bias",
}


def migrate_metadata(header: Mapping[str, str]) -> dict[str, Any]:
    """Return the fields of `ModelMetadata` from the safetensors header of a format 1 checkpoint."""
    metadata = _rename_keys(json.loads(header["about"]), METADATA_KEYS)
    for field_name, key_map in NESTED_METADATA_KEYS.items():
        metadata[field_name] = _rename_keys(metadata.get(field_name, {}), key_map)
    return metadata


def migrate_arrays(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the arrays of a format 1 checkpoint under their format 2 names, with the rankers' features renamed."""
    migrated_arrays = {}
    for name, array in arrays.items():
        if name.startswith("trees."):
            array = _migrate_ranker(array, task=name.removeprefix("trees."))
        migrated_arrays[migrate_array_name(name)] = array
    return migrated_arrays


def migrate_array_name(name: str) -> str:
    """Return the format 2 name of the format 1 array `name`."""
    for pattern, replacement in ARRAY_NAME_PATTERNS.items():
        name = re.sub(pattern, replacement, name)
    return JOIE_ARRAY_NAMES.get(name, name)


def _migrate_ranker(array: np.ndarray, task: str) -> np.ndarray:
    from pkgraph.models.ranker_migration import migrate_ranker_trees  # imports CatBoost

    return np.frombuffer(migrate_ranker_trees(array.tobytes(), task), np.uint8)


def _rename_keys(values: Mapping[str, Any], key_map: Mapping[str, str]) -> dict[str, Any]:
    return {key_map.get(key, key): value for key, value in values.items()}
