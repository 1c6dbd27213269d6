"""Reading lists and running Cypher. Neither imports torch or DuckDB."""

import re
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd

from pkgraph import cypher
from pkgraph.config import check_top
from pkgraph.errors import InputError, StateError
from pkgraph.graph import journal, product_lookup, schema
from pkgraph.graph.client import GraphClient, Rows
from pkgraph.graph.database import Database
from pkgraph.graph.runs import inferred_edges, run_store
from pkgraph.pipeline.lists import current_run
from pkgraph.pipeline.lists.startup import connect_with_current_lists
from pkgraph.pipeline.order_migration import migrate_orders
from pkgraph.progress import format_count, log_info
from pkgraph.relations import Relation

PRODUCT_PARAMETERS = ("product", "other")  # these accept any key of a product
PERIOD_PARAMETERS = ("period", "baseline")
PERIOD_BOUND_PATTERN = re.compile(r"[0-9]{4}(-[0-9]{2}){0,2}")
MAX_NUMERIC_PARAMETER = 1e15


def read_published_lists(
    graph: GraphClient, relations: list[Relation], top: int | None, source_ids: list[str] | None
) -> pd.DataFrame:
    """Read the published lists.

    Args:
        graph: The database client.
        relations: The relations to read.
        top: The maximum length of a list, or None for no limit.
        source_ids: The nodes whose lists are read, or None for all.

    Returns:
        A row for each edge.

    Raises:
        StateError: No run has been published.
    """
    lists = inferred_edges.read_inferred_edges(graph, relations, None if top is None else check_top(top), source_ids)
    if lists.empty and not journal.read_entries(graph, journal.RUN_LABEL):
        raise StateError("No lists are published yet. Run `pkgraph train`, then `pkgraph complete`.")
    return lists


def read_product_lists(
    database: Database, product: str, relations: list[Relation], top: int, min_score: float, novel_only: bool
) -> pd.DataFrame:
    """Read one product's published lists, filtered and ranked again. The cause of an empty result is logged.

    Args:
        database: The shop's database.
        product: An id, alias, SKU or title.
        relations: The relations to read.
        top: The maximum length of a list.
        min_score: The minimum score of an edge.
        novel_only: Whether to omit the pairs that are observed.

    Returns:
        A row for each edge.

    Raises:
        InputError: The product is unknown, or no relation in `relations` has products as sources.
    """
    relations = [relation for relation in relations if relation.source == "product"]
    if not relations:
        raise InputError("A search list belongs to a word, not to a product. See `pkgraph export --relation search`.")
    graph = connect_with_current_lists(database)
    product_id = product_lookup.resolve_product_id(graph, product)
    lists = read_published_lists(graph, relations, None, [product_id])
    rows = lists[lists["score"] >= min_score]
    if novel_only:
        rows = rows[rows["novel"]]
    if lists.empty:
        log_info(f"{product} has no such list: {_explain_missing_lists(database, product_id)}.")
    elif rows.empty:
        log_info(f"{product} has no such list: its lists have no entry that fits these options.")
    rows = rows.assign(rank=rows.groupby("relation").cumcount() + 1)
    return rows[rows["rank"] <= top].reset_index(drop=True)


def list_shipped_queries() -> pd.DataFrame:
    """Return the `name`, the `question` and the `parameters` of each shipped query."""
    rows = [
        (name, query.summary, " ".join(f"{key}={query.defaults.get(key, '...')}" for key in query.parameters))
        for name, query in cypher.load_named_queries().items()
    ]
    return pd.DataFrame(rows, columns=["name", "question", "parameters"])


def run_query(database: Database, text: str, parameters: dict[str, Any], write: bool) -> pd.DataFrame:
    """Run Cypher, or a shipped query.

    Args:
        database: The shop's database.
        text: Cypher, or the name of a shipped query.
        parameters: The values of the query's parameters.
        write: Whether the query may change the graph.

    Returns:
        The rows of the result.

    Raises:
        InputError: The name, a parameter or the Cypher is invalid.
    """
    named_queries = cypher.load_named_queries()
    named_query = named_queries.get(text)
    if named_query is None and text.replace("-", "_").isidentifier():
        raise InputError(f"No shipped query is named {text!r}. Choose from {', '.join(named_queries)}.")
    graph = connect_with_current_lists(database)
    migrate_orders(database)
    if named_query:
        text = named_query.text
        parameters = _resolve_parameters(graph, named_query, parameters)
        if f":{schema.ORDER.label}" in text:
            _log_partial_orders(graph)
    execute_query = partial(graph.execute_user_query, text, parameters, write)
    if write:
        with database.serialize_writes(), graph.hold_writer_lock():
            columns, rows = execute_query()
        database.detach_if_deleted()
    elif named_query or "INFERRED_" in text:
        columns, rows = graph.read_consistent_lists(execute_query)
    else:
        columns, rows = execute_query()
    if named_query and named_query.name == "why":
        from pkgraph.pipeline.lists import explain

        explain.fill_why_rows(database.home, graph, parameters["product"], rows)
    return _build_frame(columns, rows)


def _explain_missing_lists(database: Database, product_id: str) -> str:
    graph = database.connect()
    (product,) = graph.execute_read(cypher.load_query("read/catalog/product_state"), id=product_id)
    if product["retired"]:
        return "it is retired, since the whole catalog lacks it"
    if product["service"]:
        return f"it is a service line ({product['service']})"
    _, run = current_run.read_current_run(database.home, graph)
    metadata = run.lists.get("substitute") or run.lists.get("complement")
    if metadata and not run_store.read_run_table(graph, metadata.digests_table)["id"].eq(product_id).any():
        return "it is new since the last `pkgraph complete`, so run that again"
    order_count = format_count(product["orders"] or 0, "order")
    return (
        f"with its {order_count}, no product that stock and rules allow stands out from chance. "
        "`pkgraph complete --min-score 0` lists every candidate"
    )


def _resolve_parameters(graph: GraphClient, query: cypher.NamedQuery, parameters: dict[str, Any]) -> dict[str, Any]:
    """Add the defaults, convert each value to its parameter's type, and resolve product keys to ids."""
    values = query.defaults | parameters
    if invalid_names := sorted(values.keys() ^ set(query.parameters)):
        name = invalid_names[0]
        cause = f"has no parameter {name!r}" if name in parameters else f"needs --param {name}=..."
        raise InputError(f"The query {query.name} {cause}. Its parameters are {', '.join(query.parameters)}.")
    for name, value in parameters.items():
        if isinstance(query.defaults.get(name), int | float):
            values[name] = _parse_number(name, value)
        elif value == "" and query.defaults.get(name) == "":
            values[name] = ""
        elif name in PRODUCT_PARAMETERS:
            values[name] = product_lookup.resolve_product_id(graph, str(value))
        elif name in PERIOD_PARAMETERS:
            values[name] = _parse_period(name, value)
        else:
            values[name] = str(value)
    return values


def _parse_number(name: str, value: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= float(value) < MAX_NUMERIC_PARAMETER:
            return float(value)
    raise InputError(f"{name} must be a number from 0, not {value!r}.")


def _parse_period(name: str, value: Any) -> str:
    """Return `value` as text, if it is a year, a month or a day, or an ascending range of two of them."""
    bounds = [bound.strip() for bound in str(value).split("..", 1)]
    if all(PERIOD_BOUND_PATTERN.fullmatch(bound) for bound in bounds):
        with suppress(ValueError):
            periods = [pd.Period(bound) for bound in bounds]
            if periods[0].start_time < periods[-1].end_time:
                return "..".join(bounds)
    raise InputError(
        f"{name} must be a year, a month, a day or an ascending range of them, "
        f"such as 2026, 2026-03 or 2026-03-05..2026-03-20, not {value!r}."
    )


def _log_partial_orders(graph: GraphClient) -> None:
    """Log a note if only the newest orders have nodes."""
    record = schema.read_shop_record(graph)
    node_count = schema.count_nodes(graph, schema.ORDER)
    if record and record.order_count and node_count < record.order_count:
        log_info(
            f"Counts from Order nodes cover only the newest {node_count:,} of {record.order_count:,} orders. "
            "See `pkgraph status`."
        )


def _build_frame(columns: list[str], rows: Rows) -> pd.DataFrame:
    """Return the rows as a frame in which integer columns stay integers beside nulls."""
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    nullable_integer_columns = [
        name for name in columns if frame[name].hasnans and pd.api.types.infer_dtype(frame[name]) == "integer"
    ]
    return frame.astype(dict.fromkeys(nullable_integer_columns, "Int64")).infer_objects()
