"""Tests of the text encoder, its selection and its download."""

import huggingface_hub
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgraph.errors import InputError
from pkgraph.knowledge.encoder import (
    ENCODER_VARIABLE,
    ENGLISH_MODEL,
    MULTILINGUAL_MODEL,
    NO_ENCODER,
    load_encoder,
    select_encoder_name,
)
from tests.support.knowledge.encoders import write_encoder

pytestmark = pytest.mark.quick

load_uncached_encoder = load_encoder.__wrapped__


@pytest.fixture
def offline_requests(tmp_path, monkeypatch):
    """An empty cache on a machine with no network. The list receives the name of each requested model."""
    names = []

    def raise_connection_error(name, *arguments, **options):
        names.append(name)
        raise ConnectionError

    monkeypatch.setenv("PKGRAPH_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "model_info", raise_connection_error)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", raise_connection_error)
    return names


@pytest.mark.parametrize(
    ("model", "texts"),
    [(ENGLISH_MODEL, ["couch", "SOFA", "coach"]), (MULTILINGUAL_MODEL, ["bicycle", "Fahrrad", "Käse"])],
)
def test_default_encoder_puts_synonym_nearest(model, texts):
    word, synonym, other_word = load_uncached_encoder(model.name).encode_texts(texts)
    assert word @ synonym > word @ other_word + 0.1


@settings(max_examples=30)
@given(st.lists(st.text(), min_size=1, max_size=4))
def test_vector_does_not_depend_on_batch(texts):
    encoder = load_encoder(ENGLISH_MODEL.name)
    np.testing.assert_array_equal(encoder.encode_texts(texts)[-1:], encoder.encode_texts(texts[-1:]))


def test_encode_texts_returns_unit_vector_or_zeros(tmp_path):
    vectors = load_encoder(write_encoder(tmp_path, "tent", "peg")).encode_texts(["Tent peg", ""])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("languages", "expected_model"),
    [(["en"], ENGLISH_MODEL), (["ja"], MULTILINGUAL_MODEL), (["en", "de"], MULTILINGUAL_MODEL)],
)
def test_select_encoder_name_is_multilingual_unless_all_text_is_english(monkeypatch, languages, expected_model):
    monkeypatch.delenv(ENCODER_VARIABLE, raising=False)
    assert select_encoder_name(*languages) == expected_model.name


def test_environment_variable_disables_encoder(monkeypatch):
    monkeypatch.setenv(ENCODER_VARIABLE, NO_ENCODER)
    assert load_encoder(select_encoder_name("de")) is None


def test_load_encoder_rejects_directory_without_model(tmp_path):
    with pytest.raises(InputError, match=ENCODER_VARIABLE):
        load_encoder(str(tmp_path))


def test_offline_load_returns_none_after_one_request_and_one_note(offline_requests, tmp_path, caplog):
    assert load_uncached_encoder(ENGLISH_MODEL.name) is None
    assert offline_requests == [ENGLISH_MODEL.name]
    [note] = caplog.messages
    assert "names alone" in note
    assert str(tmp_path) in note


def test_cached_model_loads_without_request(offline_requests, tmp_path):
    directory = tmp_path / "encoders" / f"potion-base-8M-{ENGLISH_MODEL.revision[:8]}"
    directory.mkdir(parents=True)
    write_encoder(directory, "tent")
    assert load_uncached_encoder(ENGLISH_MODEL.name).encode_texts(["tent"]).shape == (1, 2)
    assert not offline_requests
