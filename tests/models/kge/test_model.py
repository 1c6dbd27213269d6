"""Training a KGE model on untyped triples."""

import pytest
import torch

from pkgraph.errors import TrainingError
from pkgraph.models.kge.model import KGEModel, fit_triples
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.models.training.loop import TrainerConfig
from pkgraph.models.training.ranks import add_inverse_triples, compute_filtered_ranks, compute_mrr


@pytest.mark.parametrize(("negative_count", "max_group_size"), [(0, 1), (0, 3), (16, 1)])
def test_trained_model_predicts_held_out_heads_and_tails(negative_count, max_group_size):
    # Each of ten groups of five entities links to the next group.
    triples = torch.tensor([(h, 0, t) for h in range(50) for t in range(50) if t // 5 == (h // 5 + 1) % 10])
    config = TrainerConfig(
        dimensions=16,
        epochs=30,
        batch_size=64,
        negatives=negative_count,
        max_group_size=max_group_size,
        learning_rate=0.3,
        penalty=0.01,
    )
    with fork_seeded_rng(0, torch.device("cpu")):
        triples = triples[torch.randperm(len(triples))]
        model = KGEModel("complex", 50, 2, config)
        fit_triples(model, add_inverse_triples(triples[25:], 1))
    test_triples = add_inverse_triples(triples[:25], 1)
    ranks = compute_filtered_ranks(model.score_all_tails, test_triples, add_inverse_triples(triples, 1), 50)
    assert compute_mrr(ranks) > 0.9


def test_early_stopping_restores_best_parameters():
    model = KGEModel("distmult", 4, 1, TrainerConfig(dimensions=4, patience=2))
    scores = iter([0.1, 0.5, 0.2, 0.3, 0.9])
    embedding_history = []

    def compute_validation_score():
        embedding_history.append(model.entity_embeddings.clone())
        return next(scores)

    assert fit_triples(model, torch.tensor([[0, 0, 1], [2, 0, 3]]), compute_validation_score) == 0.5
    assert len(embedding_history) == 4
    assert model.entity_embeddings.equal(embedding_history[1])


def test_divergence_raises_training_error():
    model = KGEModel("distmult", 4, 1, TrainerConfig(dimensions=4, learning_rate=1e30))
    with pytest.raises(TrainingError):
        fit_triples(model, torch.tensor([[0, 0, 1]]))
