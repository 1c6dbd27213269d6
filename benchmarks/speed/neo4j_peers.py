"""The Neo4j jobs of benchmarks.speed.peers: a conventional loader, and Graph Data Science's node similarity."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import neo4j
import pandas as pd
import pyarrow as pa
from platformdirs import user_cache_path

from benchmarks.support.complement_recall import ComplementGroundTruth
from benchmarks.support.managed_home import get_server, open_home
from benchmarks.support.resource_usage import measure_seconds
from pkgraph.graph import edge_lists, nodes, schema
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.driver.config import ConnectionConfig
from pkgraph.graph.managed import bulk_import, jvm, server
from pkgraph.home import Home

ROWS_PER_TRANSACTION = 10_000  # as Neo4j's guides recommend
GDS_VERSION = "2.13.9"
GDS_ARTIFACTS = ("proc", "proc-sysinfo", "opengds-extension", "open-model-catalog", "open-write-services")
MAX_GDS_CONCURRENCY = 4  # the limit of the community edition
ENDPOINT_COLUMNS = ["source", "target"]
OWNERSHIP_PROPERTY = "pkgraph"  # pkgraph's writers set this property themselves


@dataclass(frozen=True)
class GraphTables:
    """The rows of each node type and each edge type. An edge table starts with ENDPOINT_COLUMNS."""

    nodes: dict[schema.NodeType, pa.Table]
    edges: dict[schema.EdgeType, pa.Table]

    @property
    def edge_count(self) -> int:
        """The number of edges."""
        return sum(map(len, self.edges.values()))

    @property
    def row_count(self) -> int:
        """The number of nodes and edges."""
        return sum(map(len, self.nodes.values())) + self.edge_count


def ensure_gds_plugin() -> Path:
    """Return the directory of the Graph Data Science jars, downloading them with Maven if it does not exist."""
    plugin_directory = user_cache_path("pkgraph") / f"gds-{GDS_VERSION}"
    if plugin_directory.exists():
        return plugin_directory
    dependencies = "".join(f"<dependency>{_format_coordinates(name)}</dependency>" for name in GDS_ARTIFACTS)
    project = f"<modelVersion>4.0.0</modelVersion>{_format_coordinates('peer')}"
    with tempfile.TemporaryDirectory(dir=plugin_directory.parent) as build_directory:
        pom_text = f"<project>{project}<dependencies>{dependencies}</dependencies></project>"
        Path(build_directory, "pom.xml").write_text(pom_text)
        maven_arguments = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        subprocess.run(["mvn", "--quiet", *maven_arguments], cwd=build_directory, check=True)
        Path(build_directory, "jars").replace(plugin_directory)
    return plugin_directory


def measure_node_similarity(data_directory: Path) -> tuple[float, float]:
    """Load the orders and write ten SIMILAR edges per product, in a managed server with twice the default heap.

    Returns:
        The seconds from the input files to the stored edges, and the recall of the edges in percent.
    """
    plugin_directory = ensure_gds_plugin()
    *java_arguments, class_path = jvm.build_command()
    java_command = [*java_arguments, os.pathsep.join([class_path, str(plugin_directory / "*")])]
    plugin_config = f"server.directories.plugins={plugin_directory}\ndbms.security.procedures.unrestricted=gds.*\n"
    os.environ["_JAVA_OPTIONS"] = "-Xmx4g"
    options = {
        "writeRelationshipType": "SIMILAR",
        "writeProperty": "score",
        "concurrency": min(os.cpu_count() or 1, MAX_GDS_CONCURRENCY),
    }
    start_time = time.perf_counter()
    with (
        patch.object(jvm, "build_command", java_command.copy),
        patch.object(server, "CONFIG_TEMPLATE", server.CONFIG_TEMPLATE + plugin_config),
        open_home() as home_path,
        _open_driver(home_path) as driver,
    ):
        _load_orders(driver, data_directory / "input")
        print(f"  the conventional loader took {time.perf_counter() - start_time:.0f} s", flush=True)
        driver.execute_query("CALL gds.graph.project('orders', ['Product', 'Order'], 'IN')")
        driver.execute_query("CALL gds.nodeSimilarity.write('orders', $options)", options=options)
        seconds = time.perf_counter() - start_time
        lists = driver.execute_query(
            "MATCH (a)-[r:SIMILAR]->(b) RETURN a.id AS source_id, b.id AS target_id ORDER BY r.score DESC",
            result_transformer_=neo4j.Result.to_df,
        )
    return seconds, ComplementGroundTruth(data_directory).compute_list_recall(lists)


def read_graph_tables(home_path: Path) -> GraphTables:
    """Return all nodes and edges of a home's graph, except pkgraph's internal nodes."""
    tables = GraphTables({}, {})
    with closing(GraphClient(_start_server(home_path))) as graph:
        for node_type in schema.ALL_NODE_TYPES:
            if node_type.label.startswith("Pkg"):
                continue
            query = f"MATCH (n:{node_type.label}) RETURN n {{.*}} AS row ORDER BY n.{node_type.key}"
            if records := graph.execute_read(query):
                tables.nodes[node_type] = pa.table(pa.array([record["row"] for record in records]))
        for edge_type in schema.ALL_EDGE_TYPES:
            pattern = "(a:{source}){out}[r:{type}]{in}(b:{target})".format(**edge_type.identifiers)
            projection = f"r {{source: a.{edge_type.source.key}, target: b.{edge_type.target.key}, .*}}"
            query = f"MATCH {pattern} RETURN {projection} AS row ORDER BY row.source, row.target"
            if records := graph.execute_read(query):
                table = pa.table(pa.array([record["row"] for record in records]))
                property_names = table.drop(ENDPOINT_COLUMNS).column_names
                tables.edges[edge_type] = table.select([*ENDPOINT_COLUMNS, *property_names])
    return tables


def write_with_merge(home_path: Path, tables: GraphTables) -> None:
    """Write `tables` conventionally: uniqueness constraints, and batched UNWIND and MERGE statements."""
    with _open_driver(home_path) as driver:
        for node_type in tables.nodes:
            driver.execute_query(f"CREATE CONSTRAINT FOR (n:{node_type.label}) REQUIRE n.{node_type.key} IS UNIQUE")
        for node_type, table in tables.nodes.items():
            query = "MERGE (n:{label} {{{key}: row.{key}}}) SET n += row".format(**node_type.identifiers)
            _write_batches(driver, table, query)
        for edge_type, table in tables.edges.items():
            query = (
                "MATCH (a:{source} {{{source_key}: row.source}}) MATCH (b:{target} {{{target_key}: row.target}}) "
                "MERGE (a){out}[r:{type}]{in}(b)"
            ).format(**edge_type.identifiers)
            if property_names := table.drop(ENDPOINT_COLUMNS).column_names:
                query += " SET " + ", ".join(f"r.{name} = row.{name}" for name in property_names)
            _write_batches(driver, table, query)


def write_with_import(home_path: Path, tables: GraphTables) -> None:
    """Write `tables` by offline import, as the first `pkgraph run` does."""
    scalar_tables = {
        node_type: bulk_import.select_scalar_columns(table).drop(OWNERSHIP_PROPERTY)
        for node_type, table in tables.nodes.items()
    }
    database = Database(Home(home_path), None)
    with (
        closing(database),
        database.reserve_if_new(),
        database.import_initial_data(scalar_tables, tables.edges.items()),
    ):
        for node_type, table in tables.nodes.items():
            for name in set(table.column_names) - {OWNERSHIP_PROPERTY, *scalar_tables[node_type].column_names}:
                nodes.upsert_nodes(database.connect(), node_type, table.select([node_type.key, name]).drop_null())


def write_with_transactions(home_path: Path, tables: GraphTables) -> None:
    """Write `tables` in transactions, as pkgraph does to an existing database or an external server."""
    with closing(GraphClient(_start_server(home_path))) as graph:
        schema.create_schema(graph)
        for node_type, table in tables.nodes.items():
            nodes.upsert_nodes(graph, node_type, table)
        for edge_type, table in tables.edges.items():
            edge_lists.replace_edge_lists(graph, edge_type, table["source"].unique().to_pylist(), table)


def measure_write(write_function: Callable[[Path, GraphTables], None], tables: GraphTables) -> tuple[float, float]:
    """Write `tables` to a new home with `write_function`.

    Returns:
        The seconds until a running server has the constraints and the rows, and the percentage of edges stored.
    """
    with open_home() as home_path:
        seconds = measure_seconds(lambda: write_function(home_path, tables))
        with closing(GraphClient(_start_server(home_path))) as graph:
            (record,) = graph.execute_read("MATCH ()-[r]->() RETURN count(r) AS edge_count")
    return seconds, 100 * record["edge_count"] / tables.edge_count


def _format_coordinates(artifact: str) -> str:
    return f"<groupId>org.neo4j.gds</groupId><artifactId>{artifact}</artifactId><version>{GDS_VERSION}</version>"


def _start_server(home_path: Path) -> ConnectionConfig:
    home_path.mkdir(exist_ok=True)
    return get_server(home_path).start().connection_config


@contextmanager
def _open_driver(home_path: Path) -> Iterator[neo4j.Driver]:
    config = _start_server(home_path)
    with neo4j.GraphDatabase.driver(config.uri, auth=(config.username, config.password)) as driver:
        yield driver


def _write_batches(driver: neo4j.Driver, table: pa.Table, query: str) -> None:
    for batch in table.to_batches(ROWS_PER_TRANSACTION):
        driver.execute_query(f"UNWIND $rows AS row {query}", rows=batch.to_pylist(), database_=server.DATABASE_NAME)


def _load_orders(driver: neo4j.Driver, input_directory: Path) -> None:
    products = pd.read_parquet(input_directory / "products.parquet")
    order_lines = pd.read_parquet(input_directory / "events.parquet")
    orders = order_lines.drop_duplicates("session_id").filter(["session_id", "customer_id", "timestamp"])
    for label in ("Product", "Category", "Order"):
        driver.execute_query(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.id IS UNIQUE")
    for rows, query in (
        (products, "MERGE (p:Product {id: row.product_id}) SET p += row"),
        (
            products[["product_id", "category"]].dropna(),
            "MATCH (p:Product {id: row.product_id}) MERGE (c:Category {id: row.category}) MERGE (p)-[:IS_A]->(c)",
        ),
        (orders, "MERGE (o:Order {id: row.session_id}) SET o += row"),
        (
            order_lines[["session_id", "product_id"]],
            "MATCH (o:Order {id: row.session_id}) MATCH (p:Product {id: row.product_id}) MERGE (p)-[:IN]->(o)",
        ),
    ):
        _write_batches(driver, pa.Table.from_pandas(rows, preserve_index=False), query)
