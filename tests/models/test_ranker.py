"""The ranker's check of feature names, and the migration of format 1 trees."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoost

from pkgraph.errors import StateError
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import ranker
from pkgraph.models.ranker_migration import migrate_ranker_trees
from tests.support.shops import build_orders

pytestmark = pytest.mark.quick

LEGACY_NAMES = ["popularity.size", "counts.regression/best", "pkg.lift_behind", "counts.cosine"]
FEATURES = np.random.default_rng(0).random((50, len(LEGACY_NAMES)))


@pytest.fixture(scope="module")
def legacy_trees():
    options = {"iterations": 3, "thread_count": 1, "allow_writing_files": False, "logging_level": "Silent"}
    booster = CatBoost(options | {"metadata": {"answers_among_candidates": "0.5"}})
    return ranker.serialize_trees(booster.fit(pd.DataFrame(FEATURES, columns=LEGACY_NAMES), FEATURES.sum(1)))


@pytest.fixture(scope="module")
def migrated_booster(legacy_trees):
    return ranker.deserialize_trees(migrate_ranker_trees(legacy_trees, "basket"))


def test_ranker_rejects_trees_with_undeclared_feature(legacy_trees):
    extractor = FeatureExtractor(build_dataset_from_inputs(build_orders("AB")))
    with pytest.raises(StateError, match=r"basket ranker reads the feature 'counts\.regression/best'"):
        ranker.Ranker(extractor, None, {"basket": legacy_trees})


def test_migration_renames_features_in_column_order(migrated_booster):
    expected_names = ["popularity.request_size", "counts.ease/relative", "pkg.log_lift_gap", "counts.cosine"]
    assert migrated_booster.feature_names_ == expected_names


def test_migration_preserves_predictions(legacy_trees, migrated_booster):
    assert np.array_equal(migrated_booster.predict(FEATURES), ranker.deserialize_trees(legacy_trees).predict(FEATURES))


def test_migration_preserves_candidate_recall(migrated_booster):
    assert migrated_booster.get_metadata()[ranker.CANDIDATE_RECALL_KEY] == "0.5"
