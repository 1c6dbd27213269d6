"""Helpers that read the state of a test graph."""

import json

from pkgraph.graph import schema
from pkgraph.graph.storage import table_parts
from pkgraph.ingest.workspace import open_workspace


def build_symmetric_edges(pair, value):
    """Return the result of `read_edges` for two products whose edges both have `value`."""
    first, second = pair
    return {(first, second): value, (second, first): value}


def read_product_property(shop, name="title"):
    """Return the property `name` of each Product node, by id."""
    return dict(shop.query(f"MATCH (p:Product) RETURN p.id, p.{name} AS value").itertuples(index=False))


def read_stored_rows(graph, sql):
    """Return the result of `sql` over the tables that the graph stores as Parquet parts."""
    with open_workspace() as workspace:
        if schema.read_shop_record(graph):
            table_parts.read_parts(graph, workspace)
        return workspace.fetch_rows(sql)


def dump_graph(graph, without=("load", "loads")):
    """Return all data nodes, edges and session lines as sorted JSON, omitting the node properties in `without`."""
    node_rows = graph.execute_read(
        "MATCH (n) WHERE NOT n:PkgShop|PkgLoad|PkgTable|PkgPart|PkgLock "
        "RETURN labels(n) AS labels, properties(n) AS properties"
    )
    nodes = [
        [row["labels"], {name: value for name, value in row["properties"].items() if name not in without}]
        for row in node_rows
    ]
    edges = graph.execute_read(
        "MATCH (a)-[r]->(b) RETURN coalesce(a.id, a.text, a.path), type(r), properties(r), coalesce(b.id, b.path)"
    )
    lines = read_stored_rows(
        graph, "SELECT * EXCLUDE (position, exports, sessions.load, lines.load) FROM sessions JOIN lines USING (key)"
    )
    return sorted(json.dumps(row, sort_keys=True, default=str) for row in nodes + edges + lines)


def search_fulltext_index(shop, word):
    """Wait until the index is populated, and return the ids of the products with `word`."""
    parameters = {"name": schema.FULLTEXT_INDEX_NAME, "word": word}
    shop.query("CALL db.awaitIndex($name)", parameters)
    rows = shop.query("CALL db.index.fulltext.queryNodes($name, $word) YIELD node RETURN node.id AS id", parameters)
    return set(rows["id"])
