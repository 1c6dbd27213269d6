"""The first step of every command that reads lists. It imports the publisher only if the edges are out of date."""

from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.pipeline.lists.rule_state import read_rule_state


def connect_with_current_lists(database: Database) -> GraphClient:
    """Apply changed rules and due sale prices to the graph.

    Returns:
        The client of the loaded graph.

    Raises:
        InputError: A rule is invalid, or names an unknown product.
    """
    graph = database.require_loaded_graph()
    state = read_rule_state(database.home, graph)
    if state.applied_fingerprint != state.fingerprint or state.is_price_change_due:
        from pkgraph.pipeline.lists import publish

        if state.is_price_change_due:
            publish.refresh_prices(graph)
        publish.refresh_lists(database.home, graph)
    return graph
