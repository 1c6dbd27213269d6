"""The scoring functions of triples (h, r, t).

Each scorer turns a head and a relation into a query, so that scoring many tails is one matrix product. PyG's models
score one triple at a time from ids, which allows neither shared negatives nor a full softmax.

In the formulas, norms are Euclidean, and a complex vector is stored as d/2 real parts and then d/2 imaginary parts.
"""

from pkgraph.models.kge.scorers.base import Scorer
from pkgraph.models.registry import import_module_class

__all__ = ["Scorer", "create_scorer"]


def create_scorer(name: str, relation_count: int, dimensions: int) -> Scorer:
    """Return a randomly initialized scorer.

    Args:
        name: The name of a registered KGE model.
        relation_count: The number of relations.
        dimensions: The embedding size d.
    """
    scorer: Scorer = import_module_class(name)(relation_count, dimensions)
    return scorer
