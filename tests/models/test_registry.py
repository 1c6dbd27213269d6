"""The model specifications and the training configuration."""

import subprocess
import sys

import pytest

from pkgraph.config import ModelSettings
from pkgraph.errors import InputError
from pkgraph.models.registry import MODEL_SPECS, create_training_config, get_default_evaluation_models

pytestmark = pytest.mark.quick


def test_registry_imports_no_heavy_library():
    script = (
        "import sys; from pkgraph.models.registry import create_training_config; create_training_config('pkg', 0, {}); "
        "print(sorted({'torch', 'pandas', 'numpy', 'pydantic'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("model_name", MODEL_SPECS)
def test_default_settings_pass_validation(model_name):
    validated_settings = ModelSettings().apply_overrides(MODEL_SPECS[model_name].default_settings)
    assert create_training_config(model_name, 0, {}).settings == validated_settings


def test_explicit_setting_overrides_model_default():
    settings = create_training_config("transe", 0, {"learning_rate": 0.2}).settings
    assert (settings.learning_rate, settings.penalty) == (0.2, MODEL_SPECS["transe"].default_settings["penalty"])


def test_default_evaluation_models_end_with_default_model():
    assert get_default_evaluation_models() == ["evidence", "pkg", "p-companion", "auto"]


def test_unknown_model_error_lists_registered_models():
    with pytest.raises(InputError, match=r"no model 'x'\. Choose from auto, evidence, pkg,"):
        create_training_config("x", 0, {})


@pytest.mark.parametrize("seed", [-1, 2**32])
def test_seed_outside_uint32_range_is_rejected(seed):
    with pytest.raises(InputError, match="seed must be"):
        create_training_config("auto", seed, {})


@pytest.mark.parametrize(
    ("settings", "relations", "expected_fraction"),
    [({}, "complement", 1 / 3), ({"max_examples": 9}, "complement", 1), ({}, None, 1)],
)
def test_example_fraction_shrinks_with_relations_unless_max_examples_is_set(settings, relations, expected_fraction):
    assert create_training_config("auto", 0, settings, relations).example_fraction == expected_fraction
