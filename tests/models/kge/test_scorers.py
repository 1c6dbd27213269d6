"""The scoring functions against direct implementations of their formulas."""

import pytest
import torch
from torch.nn import functional

from pkgraph.models.kge.scorers import create_scorer
from pkgraph.models.registry import MODEL_SPECS, PaperRole
from pkgraph.models.training.devices import fork_seeded_rng

pytestmark = pytest.mark.quick

SCORER_NAMES = [spec.name for spec in MODEL_SPECS.values() if spec.paper_role is PaperRole.KGE_BASELINE]
DIMENSIONS = 6
RELATION_BATCHES = [[2, 0, 2, 1, 0], [1, 1, 1, 1, 1]]


def create_random_scorer(name, dimensions):
    """Return a scorer with normally distributed parameters, and seven entity embeddings for it."""
    with fork_seeded_rng(0, torch.device("cpu")):
        scorer = create_scorer(name, 3, dimensions).eval().requires_grad_(False)
        for parameter in scorer.parameters():
            parameter.normal_()
        return scorer, torch.randn(7, scorer.entity_dimensions)


def convert_to_complex(vector):
    return torch.complex(*vector.chunk(2))


def compute_reference_score(name, scorer, h, relation_id, t):
    r = scorer.relation_embeddings[relation_id]
    d = DIMENSIONS
    match name:
        case "transe":
            return -(h + r - t).norm()
        case "transh":
            w = scorer.normals[relation_id] / scorer.normals[relation_id].norm()
            return -((h - (w @ h) * w) + r - (t - (w @ t) * w)).norm()
        case "transr":
            matrix = scorer.matrices.weight[relation_id]
            return -(h @ matrix + r - t @ matrix).norm()
        case "transd":
            h, t = ((torch.outer(scorer.projection_vectors[relation_id], e[d:]) + torch.eye(d)) @ e[:d] for e in (h, t))
            return -(h + r - t).norm()
        case "rescal":
            return h @ scorer.matrices.weight[relation_id] @ t
        case "distmult":
            return (h * r * t).sum()
        case "complex":
            return (convert_to_complex(h) * convert_to_complex(r) * convert_to_complex(t).conj()).sum().real
        case "hole":
            return sum(r[k] * h[i] * t[(i + k) % d] for k in range(d) for i in range(d))
        case "rotate":
            return -(convert_to_complex(h) * (1j * r).exp() - convert_to_complex(t)).norm()
        case "conve":
            z = scorer.layers(torch.cat([h[:d], r])[None])[0]
            slopes = scorer.output_slopes[relation_id]
            return (slopes[:d] * z.relu() - slopes[d:] * (-z).relu()) @ t[:d] + t[d]
    pytest.fail(f"Add the formula of {name} to compute_reference_score.")


@pytest.mark.parametrize("name", SCORER_NAMES)
@pytest.mark.parametrize("relation_ids", RELATION_BATCHES)
def test_score_all_tails_matches_formula(name, relation_ids):
    scorer, entities = create_random_scorer(name, DIMENSIONS)
    heads = entities[:5]
    expected_scores = [
        [compute_reference_score(name, scorer, h, relation_id, t) for t in entities]
        for h, relation_id in zip(heads, relation_ids, strict=True)
    ]
    scores = scorer.score_all_tails(heads, torch.tensor(relation_ids), entities)
    torch.testing.assert_close(scores, torch.tensor(expected_scores), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", SCORER_NAMES)
@pytest.mark.parametrize("relation_ids", RELATION_BATCHES)
def test_score_triples_matches_formula(name, relation_ids):
    scorer, entities = create_random_scorer(name, DIMENSIONS)
    heads, tails = entities[:5], entities[2:]
    triples = zip(heads, relation_ids, tails, strict=True)
    expected_scores = [compute_reference_score(name, scorer, *triple) for triple in triples]
    scores = scorer.score_triples(heads, torch.tensor(relation_ids), tails)
    torch.testing.assert_close(scores, torch.tensor(expected_scores), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", SCORER_NAMES)
@pytest.mark.parametrize("dimensions", [1, 7])
def test_scorer_supports_odd_dimensions(name, dimensions):
    scorer, entities = create_random_scorer(name, dimensions)
    assert scorer.score_all_tails(entities[:2], torch.tensor([0, 1]), entities).isfinite().all()


@pytest.mark.parametrize("dimensions", [6, 7, 64])
def test_conve_short_training_starts_with_query_along_centered_head(dimensions):
    with fork_seeded_rng(0, torch.device("cpu")):
        scorer = create_scorer("conve", 3, dimensions).eval()
        heads = torch.randn(5, scorer.entity_dimensions)
    scorer.initialize_for_short_training()
    queries = scorer.build_queries(heads, torch.tensor(RELATION_BATCHES[0]))[:, :-1]
    centered_heads = heads[:, :-1] - heads[:, :-1].mean(1, keepdim=True)
    assert functional.cosine_similarity(queries, centered_heads).min() > 0.999
