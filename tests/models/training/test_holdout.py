"""The selection of validation rows."""

import numpy as np
import pandas as pd
import pytest

from pkgraph.models.training.holdout import sample_validation_mask

pytestmark = pytest.mark.quick

GROUP_KEYS = pd.Series(np.arange(400) % 100)


def test_validation_mask_selects_complete_groups():
    mask = sample_validation_mask(GROUP_KEYS, 0.2, rng=np.random.default_rng(0))
    assert GROUP_KEYS[mask].value_counts().tolist() == [4] * 20


def test_validation_mask_is_empty_below_minimum_size():
    assert not sample_validation_mask(GROUP_KEYS, 0.04, rng=np.random.default_rng(0)).any()
