"""`status` and `db status`: what is running, loaded, trained and published."""

from typing import Any

import pandas as pd

from pkgraph.errors import DamageError
from pkgraph.graph import edge_lists, journal, order_graph, schema
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.managed.server import USERNAME
from pkgraph.graph.runs import run_store
from pkgraph.home import Home
from pkgraph.models.checkpoint import read_checkpoint
from pkgraph.pipeline.order_migration import migrate_orders
from pkgraph.relations import RELATIONS

COUNTED_NODE_TYPES = {
    "products": schema.PRODUCT,
    "variants": schema.VARIANT,
    "words": schema.WORD,
    "categories": schema.CATEGORY,
    "aliases": schema.ALIAS,
}


def describe_shop(database: Database) -> pd.DataFrame:
    """Return the last load, the model, the runs and the graph's sizes, as rows of `item` and `value`."""
    graph, home = database.connect(), database.home
    items: dict[str, Any] = {"home": str(home.path) if home.exists else "none", "database": database.name}
    migrate_orders(database)
    record = database.read_shop_record()
    loads = journal.read_entries(graph, journal.LOAD_LABEL) if record else []
    if record is None or not loads:
        return _build_frame(items | {"last load": "none"})
    last_load = loads[-1]
    items["last load"] = f"{last_load['number']}: {', '.join(last_load['files'])}, {_describe_progress(last_load)}"
    items |= {name: schema.count_nodes(graph, node_type) for name, node_type in COUNTED_NODE_TYPES.items()}
    items["sessions"] = record.session_count
    items |= _describe_orders(graph, record.order_count or 0)
    items |= _count_relation_edges(graph, is_inferred=False)
    items["model"] = _describe_model(home, record.shop_id, last_load["number"])
    items |= _describe_runs(graph)
    return _build_frame(items | _count_relation_edges(graph, is_inferred=True))


def describe_database(database: Database, show_password: bool) -> pd.DataFrame:
    """Describe the server without starting it.

    Args:
        database: The shop's database.
        show_password: Whether to include the managed server's password.

    Returns:
        Rows of `item` and `value`.
    """
    if database.exists and database.external_config:
        database.connect()
        username = database.external_config.username
        return _build_frame({"state": "external, and answering", "address": database.name, "username": username})
    process, access = database.server.find_process(), database.server.read_access()
    if not process or not access:
        return _build_frame({"state": "stopped" if access else "not created", "home": str(database.home.path)})
    password_location = f"in {database.server.access_path}; `pkgraph db status --show-password` prints it"
    return _build_frame(
        {
            "state": "running",
            "home": str(database.home.path),
            "pid": process.pid,
            "address": access.uri,
            "browser": access.browser_url,
            "username": USERNAME,
            "password": access.password if show_password else password_location,
        }
    )


def _describe_orders(graph: GraphClient, stored_order_count: int) -> dict[str, Any]:
    coverage = order_graph.read_order_coverage(graph)
    items: dict[str, Any] = {"orders": coverage.order_count, "customers": coverage.customer_count}
    if coverage.order_count < stored_order_count:
        first_day = coverage.first_day or "no date"
        items["orders from"] = f"{first_day}: the newest {coverage.order_count:,} of {stored_order_count:,} have nodes"
    return items


def _describe_model(home: Home, shop_id: str, last_load_number: int) -> str:
    try:
        checkpoint = read_checkpoint(home.model_path, with_arrays=False)
    except DamageError:
        return "damaged; `pkgraph train` replaces it"
    if checkpoint is None or checkpoint.metadata.shop_id != shop_id:
        return "none"
    metadata = checkpoint.metadata
    suffix = ", older than the last load" if metadata.load_number < last_load_number else ""
    return f"{metadata.model_name}, trained {metadata.saved_at} on load {metadata.load_number}{suffix}"


def _describe_runs(graph: GraphClient) -> dict[str, str]:
    current_entry = run_store.read_current_entry(graph)
    if current_entry is None:
        return {"last run": "none"}
    entries = {"last run": journal.read_entries(graph, journal.RUN_LABEL)[-1]}
    if current_entry["number"] != entries["last run"]["number"]:
        entries["current run"] = current_entry
    return {
        item: f"{entry['number']}: model {entry['model']}, {_describe_progress(entry)}"
        for item, entry in entries.items()
    }


def _describe_progress(entry: dict[str, Any]) -> str:
    return f"finished {entry['finished']}" if "finished" in entry else f"started {entry['started']} and not finished"


def _count_relation_edges(graph: GraphClient, is_inferred: bool) -> dict[str, int]:
    edge_types = [schema.EdgeType.from_relation(relation, is_inferred=is_inferred) for relation in RELATIONS.values()]
    return {f"{edge_type.type} edges": edge_lists.count_edges(graph, edge_type) for edge_type in edge_types}


def _build_frame(items: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({"item": list(items), "value": pd.Series(list(items.values()), dtype=object)})
