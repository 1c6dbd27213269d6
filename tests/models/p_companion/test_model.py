"""The factors of P-Companion against its formula."""

import pytest
import torch

from pkgraph.models.p_companion.model import ITEM_LOGIT_SCALE, PRODUCT_DIMENSIONS, PCompanion
from pkgraph.models.training.devices import fork_seeded_rng


@pytest.mark.quick
def test_factors_give_sum_of_type_logit_and_item_logit():
    with fork_seeded_rng(0, torch.device("cpu")):
        model = PCompanion(feature_count=1, type_count=3, product_count=1).requires_grad_(False)
        sources, targets = torch.randn(2, 4, PRODUCT_DIMENSIONS)
    source_types, target_types = torch.tensor([[0, 1, 2, 2], [1, 1, 0, 2]])
    complement_types = model.complement_type_embedding(target_types)
    type_logits = (model.type_transition(model.query_type_embedding(source_types)) * complement_types).sum(1)
    item_logits = ITEM_LOGIT_SCALE * ((sources * model.projection(complement_types)) * targets).sum(1)
    factor_products = model.build_source_factors(sources, source_types) * model.build_target_factors(
        targets, target_types
    )
    torch.testing.assert_close(factor_products.sum(1), type_logits + item_logits, atol=1e-3, rtol=1e-4)
