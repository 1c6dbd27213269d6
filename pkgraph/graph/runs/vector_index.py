"""Product embeddings in the graph, under a vector index."""

import pandas as pd
import pyarrow as pa

from pkgraph import cypher
from pkgraph.graph import nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.schema import PRODUCT

INDEX_NAME = "pkgraph_product_embedding"


def has_vectors(graph: GraphClient) -> bool:
    """Return whether the vector index exists."""
    return bool(graph.execute_read(cypher.load_query("read/inferred/vector_index"), name=INDEX_NAME))


def delete_vectors(graph: GraphClient) -> None:
    """Drop the vector index, and remove `embedding` from every product."""
    graph.execute_write(cypher.load_query("schema/drop_vector_index", name=INDEX_NAME))
    product_ids = nodes.read_node_keys(graph, PRODUCT)
    nodes.upsert_nodes(graph, PRODUCT, pa.table({"id": product_ids, "embedding": pa.nulls(len(product_ids))}))


def write_vectors(graph: GraphClient, vectors: pd.DataFrame) -> None:
    """Store `embedding` on each product, and recreate the vector index with its dimension.

    Args:
        graph: The database client.
        vectors: The columns `id` and `vector`. A product that is not in it loses its embedding.
    """
    graph.execute_write(cypher.load_query("schema/drop_vector_index", name=INDEX_NAME))
    products = pd.DataFrame({"id": nodes.read_node_keys(graph, PRODUCT)}).merge(vectors, how="left", on="id")
    embeddings = pa.array(products["vector"], from_pandas=True)
    nodes.upsert_nodes(graph, PRODUCT, pa.table({"id": products["id"], "embedding": embeddings}))
    dimensions = str(len(vectors["vector"].iloc[0]))
    graph.execute_write(cypher.load_query("schema/create_vector_index", name=INDEX_NAME, dimensions=dimensions))
    graph.execute_read(cypher.load_query("schema/await_index"), name=INDEX_NAME)
