"""Which types.toml applies: the home's file, or the copy that the last run stored in the graph."""

from pkgraph import cypher
from pkgraph.graph.client import GraphClient
from pkgraph.home import Home
from pkgraph.knowledge.overrides import TYPES_FILE_NAME, parse_overrides
from pkgraph.toml_entries import read_toml_text


def read_override_text(home: Home, graph: GraphClient | None) -> str:
    """Return the content of the home's types.toml. A home that never had one follows the copy in `graph`.

    Raises:
        InputError: The file is not UTF-8, or an entry is invalid.
    """
    path = home.path / TYPES_FILE_NAME
    if path.exists():
        text = read_toml_text(path)
        parse_overrides(text)
        return text
    return "" if graph is None or home.read_settings().has_types_file else read_stored_override_text(graph)


def read_stored_override_text(graph: GraphClient) -> str:
    """Return the content of types.toml that the last run applied to `graph`."""
    records = graph.execute_read(cypher.load_query("read/shop/type_overrides"))
    return str(records[0]["text"]) if records else ""


def store_override_text(home: Home, graph: GraphClient, text: str) -> None:
    """Store `text` as the applied types.toml in `graph`, and record in `home` whether it has the file."""
    graph.execute_write(cypher.load_query("write/shop/update_record"), properties={"type_overrides": text or None})
    home.update_settings(has_types_file=(home.path / TYPES_FILE_NAME).exists())
