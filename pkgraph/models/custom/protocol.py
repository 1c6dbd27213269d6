"""What a user's model implements and returns. `import pkgraph` reads this, so it imports only the standard library."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import pandas as pd
    from torch_geometric.data import HeteroData

CUSTOM_MODEL_PREFIX = "custom:"  # keeps a user's model name apart from the registered models and the baselines


@dataclass(frozen=True, eq=False)
class Embeddings:
    """The scores of all product pairs, as a softmax over the targets j of `sources[i] @ targets[j] + bias[j]`.

    Each attribute is a tensor or an array, whose rows are in the order of `graph["product"].node_ids`.

    Attributes:
        sources: Each product's vector as the source of a list, [products, dimensions].
        targets: Each product's vector as an item of a list, with the same shape. The default is `sources`.
        bias: A term for each item, such as its log popularity, [products]. The default is 0.
    """

    sources: Any
    targets: Any = None
    bias: Any = None


class CustomModel(Protocol):
    """The protocol of an object that `train`, `run` and `evaluate` accept as a model, or as `pair_scores`.

    The object need not inherit from this class. Its model name is "custom:" and its `name` attribute, or else its
    class name. Only the result of `fit_predict` is saved, so no later command needs the class.
    """

    def fit_predict(self, graph: "HeteroData") -> "Mapping[str, Embeddings | pd.DataFrame]":
        """Train on a graph, and score pairs of its products.

        It may be called on several splits, so it must start from new parameters and read no other shop data.

        Args:
            graph: The training data, in the form of `Shop.to_hetero_data`. The model may change it.

        Returns:
            For one or more of "complement", "co_view" and "substitute": `Embeddings`, or a frame with the columns
            `source_id`, `target_id` and `score`, in which higher is better.
        """
