"""Checkpoints of format 1 must give the scores that the code of release 0.1.0 gave."""

import numpy as np
import pandas as pd
import pytest

from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import lifecycle
from pkgraph.models.checkpoint import read_checkpoint, write_checkpoint
from pkgraph.models.registry import create_training_config
from pkgraph.pipeline.resume import compute_dataset_sizes
from tests.models.format_1.inputs import BACKUP_MODEL, SCORES_PATH, generate_tables, get_checkpoint_path
from tests.support.model_requests import predict_lists_by_id

RELEASED_SCORES = pd.read_csv(SCORES_PATH)
LIST_LENGTH = 3
# The checkpoints have no trees for these tasks, and their formulas have since gained the terms of product types.
REVISED_FORMULA_TASKS = ("complement", "substitute")


@pytest.fixture(scope="module")
def dataset():
    return build_dataset_from_inputs(*generate_tables())


@pytest.fixture(scope="module")
def released_checkpoint(tmp_path_factory):
    return read_checkpoint(get_checkpoint_path(BACKUP_MODEL, tmp_path_factory.mktemp("release")))


@pytest.mark.parametrize("model_name", RELEASED_SCORES["model"].unique())
def test_migrated_checkpoint_reproduces_released_scores(dataset, model_name, tmp_path):
    model = lifecycle.load_model(read_checkpoint(get_checkpoint_path(model_name, tmp_path)), dataset, "cpu")
    for task, expected in RELEASED_SCORES[RELEASED_SCORES["model"] == model_name].groupby("task"):
        if model_name in ("auto", "evidence") and task in REVISED_FORMULA_TASKS:
            continue
        actual = predict_lists_by_id(model, dataset, task, list(expected["source_id"].unique()), LIST_LENGTH)
        assert actual["target_id"].tolist() == expected["target_id"].tolist(), task
        if task == "search" and model_name in ("auto", "evidence"):
            continue  # the search formula is not part of a checkpoint, so only its order must hold
        np.testing.assert_allclose(actual["score"], expected["score"], rtol=1e-4, err_msg=task)


def test_migration_renames_metadata_fields(released_checkpoint):
    metadata = released_checkpoint.metadata
    assert metadata.model_name == BACKUP_MODEL
    assert list(metadata.ranker_request_counts) == ["basket"]
    assert metadata.settings.dimensions == 8
    assert all([metadata.shop_id, metadata.load_number, metadata.fitted_at, metadata.saved_at])


def test_migration_renames_dataset_size_keys(dataset, tmp_path):
    checkpoint = read_checkpoint(get_checkpoint_path("evidence", tmp_path), with_arrays=False)
    assert checkpoint.metadata.dataset_sizes == compute_dataset_sizes(dataset)


def test_migrated_checkpoint_resumes_with_same_array_names(dataset, released_checkpoint):
    config = create_training_config(BACKUP_MODEL, 0, {"dimensions": 8, "max_examples": 3_000})
    updated_checkpoint = lifecycle.update_model(released_checkpoint, dataset, config, "cpu")
    assert updated_checkpoint.arrays.keys() == released_checkpoint.arrays.keys()


def test_rewritten_checkpoint_is_not_migrated_again(released_checkpoint, tmp_path):
    write_checkpoint(tmp_path / "model", released_checkpoint)
    checkpoint = read_checkpoint(tmp_path / "model")
    assert checkpoint.metadata == released_checkpoint.metadata
    np.testing.assert_equal(checkpoint.arrays, released_checkpoint.arrays)
