"""The six relations that pkgraph predicts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pkgraph.errors import InputError

NodeType = Literal["product", "word", "category"]


@dataclass(frozen=True)
class Relation:
    """A relation in which each source node has one ranked list of target nodes.

    Attributes:
        name: The value of `--relation`.
        source: The node type that has the list.
        target: The node type of the list's items.
        is_reversed: Whether the graph's edges point from the target to the source.
    """

    name: str
    source: NodeType
    target: NodeType
    is_reversed: bool = False

    @property
    def observed_type(self) -> str:
        """The Neo4j relationship type of observed edges."""
        return self.name.upper()

    @property
    def inferred_type(self) -> str:
        """The Neo4j relationship type of predicted edges."""
        return f"INFERRED_{self.observed_type}"


RELATIONS = {
    relation.name: relation
    for relation in (
        Relation("complement", "product", "product"),
        Relation("co_view", "product", "product"),
        Relation("substitute", "product", "product"),
        Relation("describe", "product", "word", is_reversed=True),
        Relation("search", "word", "product"),
        Relation("is_a", "product", "category"),
    )
}
SESSION_RELATIONS = ("complement", "co_view")
BASKET = "basket"
TASKS = (*RELATIONS, BASKET)


def select_relations(names: Iterable[str] | str | None) -> list[Relation]:
    """Return the named relations in the order of `RELATIONS`.

    Args:
        names: One relation name or several. None or an empty list selects all relations.

    Raises:
        InputError: If a name is not a relation.
    """
    selected_names = [names] if isinstance(names, str) else list(names or RELATIONS)
    for name in selected_names:
        if name not in RELATIONS:
            raise InputError(f"There is no relation {name!r}. Choose from {', '.join(RELATIONS)}.")
    return [relation for name, relation in RELATIONS.items() if name in selected_names]
