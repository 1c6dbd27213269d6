"""The validation of `--set` values."""

import re

import pytest

from pkgraph.config import ModelSettings
from pkgraph.errors import InputError
from pkgraph.relations import RELATIONS

pytestmark = pytest.mark.quick


def test_overrides_are_parsed_from_text():
    settings = ModelSettings().apply_overrides(
        {"epochs": "3", "learning_rate": "1e-2", "validation": 0, "graph": "raw"}
    )
    assert settings == ModelSettings(epochs=3, learning_rate=0.01, validation=0.0, graph="raw")


@pytest.mark.parametrize(
    ("key", "value", "expected_message"),
    [
        ("size", 1, "There is no setting 'size'. The settings are dimensions, epochs,"),
        ("epochs", "0", "epochs must be a whole number above 0, not '0'."),
        ("epochs", 1.5, "epochs must be a whole number above 0, not 1.5."),
        ("epochs", True, "epochs must be a whole number above 0, not True."),
        ("learning_rate", "inf", "learning_rate must be a number above 0, not 'inf'."),
        ("validation", "0.6", "validation must be a number from 0 to 0.5, not '0.6'."),
        ("penalty", "nan", "penalty must be a number from 0 to 1, not 'nan'."),
        ("graph", "x", "graph must be one of prg, raw, not 'x'."),
    ],
)
def test_invalid_override_error_names_key_and_value(key, value, expected_message):
    with pytest.raises(InputError, match=re.escape(expected_message)):
        ModelSettings().apply_overrides({key: value})


@pytest.mark.parametrize("relation", RELATIONS)
def test_schedule_accepts_every_relation(relation):
    assert ModelSettings().apply_overrides({"schedule": relation}).schedule == relation
