"""Erasure and verification apply to the last trained model and to the models of retained runs."""

import zipfile
from dataclasses import replace

import pytest

from pkgraph.errors import DamageError
from pkgraph.home import Home
from pkgraph.models.checkpoint import read_checkpoint, write_checkpoint
from pkgraph.pipeline.model_files import erase_from_models, verify_model_files
from tests.support.releases import RELEASE_BACKUPS

pytestmark = pytest.mark.quick

RUN_MODEL_NAME = "a" * 64 + ".safetensors"


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    home.models_directory.mkdir()
    with zipfile.ZipFile(RELEASE_BACKUPS[-1]) as archive:
        archive.extract(home.model_path.name, home.path)
    return home


@pytest.fixture(params=["model.safetensors", f"models/{RUN_MODEL_NAME}"], ids=["last_trained", "retained_run"])
def model_path(request, home):
    return home.path / request.param


def write_model(home, path, **node_ids):
    write_checkpoint(path, replace(read_checkpoint(home.model_path), node_ids=node_ids))


def test_erasure_redacts_removed_words_in_place(home, model_path):
    write_model(home, model_path, word=["tent", "zqprivate"])
    erase_from_models(home, {"tent"}, should_erase_customers=True)
    assert read_checkpoint(model_path).node_ids["word"] == ["tent", " 1"]


def test_customer_erasure_deletes_model_with_customer_embeddings(home, model_path):
    write_model(home, model_path, customer=["hash"])
    erase_from_models(home, set(), should_erase_customers=True)
    assert not model_path.exists()


def test_cutoff_erasure_keeps_model_with_customer_embeddings(home, model_path):
    write_model(home, model_path, customer=["hash"])
    erase_from_models(home, set(), should_erase_customers=False)
    assert model_path.exists()


def test_erasure_deletes_partial_model_files(home, model_path):
    partial_path = model_path.with_name(f".{model_path.name}.x1.partial")
    partial_path.write_bytes(b"zqprivate")
    erase_from_models(home, set(), should_erase_customers=True)
    assert not partial_path.exists()


def test_verification_reports_damaged_model_file(home, model_path):
    model_path.write_bytes(b"truncated")
    with pytest.raises(DamageError, match=model_path.name):
        verify_model_files(home)
