"""Conversion of the driver's result values."""

from datetime import UTC
from typing import Any

from neo4j.graph import Node, Path, Relationship
from neo4j.time import DateTime, Duration


def convert_to_native(value: Any) -> Any:
    """Convert a query result recursively to built-in types.

    Args:
        value: A value from a record.

    Returns:
        For a node, its properties. For a relationship, its `type` and properties. For a path, a list of alternating
        nodes and relationships. For a duration, its ISO 8601 text. For other temporal values, `datetime` objects.
    """
    if isinstance(value, Path):
        elements: list[Node | Relationship] = [value.start_node]
        for relationship, node in zip(value.relationships, value.nodes[1:], strict=True):
            elements += [relationship, node]
        return convert_to_native(elements)
    if isinstance(value, Relationship):
        return convert_to_native({"type": value.type, **value})
    if isinstance(value, dict | Node):
        return {key: convert_to_native(item) for key, item in value.items()}
    if isinstance(value, Duration):
        return str(value)
    if isinstance(value, list | tuple):
        return [convert_to_native(item) for item in value]
    return value.to_native() if hasattr(value, "to_native") else value


def restore_utc_offsets(properties: dict[str, Any]) -> dict[str, Any]:
    """Return `properties` as the driver must write them to store the datetimes that it read with the offset Z.

    The driver reads that offset as the named zone UTC, and Cypher's `=` distinguishes the two.
    """
    return {
        name: value.replace(tzinfo=UTC) if isinstance(value, DateTime) and str(value.tzinfo) == "UTC" else value
        for name, value in properties.items()
    }
