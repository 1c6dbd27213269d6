"""A common NumPy interface to the hierarchy embedding models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pkgraph.data.sparse import Matrix
from pkgraph.models.hierarchy.boxes import fit_box_embeddings
from pkgraph.models.hierarchy.poincare import fit_poincare_embeddings


@dataclass(frozen=True)
class HierarchyModel:
    """A hierarchy embedding model.

    Attributes:
        fit_function: Trains on (pairs, node_count, dimensions, epochs, generator).
        vector_names: The name of each vector that a node has.
    """

    fit_function: Callable[[Tensor, int, int, int, torch.Generator], Tensor]
    vector_names: tuple[str, ...]

    def fit_embeddings(
        self, ancestors: Matrix, dimensions: int, epochs: int, seed: int, device: torch.device
    ) -> dict[str, np.ndarray]:
        """Train the model on the transitive closure of a hierarchy.

        Args:
            ancestors: [nodes, nodes], nonzero at (node, ancestor).
            dimensions: The size of each vector.
            epochs: The number of passes over the pairs.
            seed: The random seed.
            device: The training device.

        Returns:
            A [nodes, dimensions] array for each of `vector_names`.
        """
        node_count = ancestors.shape[0]
        pairs = torch.tensor(np.c_[ancestors.nonzero()], dtype=torch.long, device=device)
        embeddings = self.fit_function(pairs, node_count, dimensions, epochs, torch.Generator().manual_seed(seed))
        vectors = embeddings.cpu().numpy().reshape(node_count, len(self.vector_names), dimensions)
        return {name: vectors[:, index] for index, name in enumerate(self.vector_names)}


HIERARCHY_MODELS = {
    "poincare": HierarchyModel(fit_poincare_embeddings, ("vector",)),
    "boxes": HierarchyModel(fit_box_embeddings, ("lower", "upper")),
}
