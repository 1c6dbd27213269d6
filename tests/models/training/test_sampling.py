"""The samplers of negatives and of session contexts."""

import pandas as pd
import pytest
import torch

from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.models.training.sampling import NegativeSampler, SessionSampler

pytestmark = pytest.mark.quick

CPU = torch.device("cpu")


def test_session_context_covers_all_other_products_of_session():
    sampler = SessionSampler(pd.DataFrame({"session": [5, 5, 5, 6, 7, 7], "product_index": [0, 1, 2, 3, 4, 5]}), CPU)
    with fork_seeded_rng(0, CPU):
        contexts = sampler.sample_context(torch.arange(len(sampler)), 50)
    assert [set(context.tolist()) for context in contexts] == [{1, 2}, {0, 2}, {0, 1}, {5}, {4}]


@pytest.mark.parametrize(
    "sampler",
    [
        NegativeSampler.from_targets(torch.tensor([0] * 30 + [1] * 3), node_count=3),
        NegativeSampler.from_counts(torch.tensor([30.0, 3, 0]), CPU),
    ],
)
def test_logit_correction_reweights_negatives_to_prior(sampler):
    negatives = sampler.sample_negatives(50_000, torch.Generator().manual_seed(0))
    frequencies = torch.bincount(negatives) / len(negatives)
    torch.testing.assert_close(frequencies * sampler.logit_correction.exp(), sampler.log_prior.exp(), rtol=0.08, atol=0)
