"""Keeping the product embeddings in the graph equal to those of the published model."""

import pandas as pd

from pkgraph.graph.client import GraphClient
from pkgraph.graph.runs import vector_index
from pkgraph.models import lifecycle
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.pipeline.shop_data import LoadedData
from pkgraph.progress import log_info, log_warning


def refresh_vectors(graph: GraphClient, data: LoadedData, checkpoint: Checkpoint) -> None:
    """Replace the vectors that `embeddings --write` stored, if there are any.

    Args:
        graph: The database client.
        data: The shop's data.
        checkpoint: The model whose lists are published. If it has no product vectors, the stored ones are deleted.
    """
    if not vector_index.has_vectors(graph):
        return
    vectors = lifecycle.get_embeddings(checkpoint, data.dataset, "product")
    if vectors is None:
        vector_index.delete_vectors(graph)
        model_name = checkpoint.metadata.model_name
        log_warning(f"The {model_name} model has no product vectors, so the earlier model's were deleted.")
    else:
        vector_index.write_vectors(
            graph, pd.DataFrame({"id": data.dataset.get_ids("product"), "vector": list(vectors)})
        )
        log_info("Replaced each product's `embedding` with this model's.")
