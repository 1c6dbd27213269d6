"""The graph of product types that ships in `types/` and `links/`. It is model-labelled, from general knowledge."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

LANGUAGES = ("en", "de", "fr", "es")
VALUE_SEPARATOR = "|"
STRENGTHS = ("needed", "useful", "occasional")
UNTYPED = -1
REMOVED_LINK = -1


@dataclass(frozen=True)
class TypeGraph:
    """Product types, their names, and the links between them. A type's index is its row in `types`.

    Attributes:
        types: `name`, `parent` (an index, or -1 for a department) and `is_group`. No product has a group as its type.
        names: `type_index`, `language` and `text`. A type's `name` is its first English one.
        links: `source`, `target`, `strength`, `reason`, `match` (a tuple of attributes) and `is_custom` (from the
            shop's types.toml). A link also holds for the descendants of both types: see `inherit_links`.
        removed_links: The source and target of each link that the shop has removed.
    """

    types: pd.DataFrame
    names: pd.DataFrame
    links: pd.DataFrame
    removed_links: tuple[tuple[int, int], ...] = ()

    def inherit_links(self, sources: Iterable[int], targets: Iterable[int]) -> pd.DataFrame:
        """Return the link that holds for each pair of types that has one.

        The shop's links and removals precede the shipped links. Within each, the link on the nearest ancestor of the
        source wins, and then that on the nearest ancestor of the target. No type is linked to itself.

        Args:
            sources: The indices of the source types.
            targets: The indices of the target types.

        Returns:
            `source` and `target`, which are type indices, and `link`, a row of `links`.
        """
        removals = pd.DataFrame(self.removed_links, columns=["source", "target"], dtype="int64")
        pairs = pd.concat(
            [
                removals.assign(link=REMOVED_LINK, is_shipped=False),
                self.links[["source", "target"]].assign(link=self.links.index, is_shipped=~self.links["is_custom"]),
            ]
        )
        for end, type_indices in (("source", sources), ("target", targets)):
            rows = [
                (ancestor, index, distance)
                for index in type_indices
                for distance, ancestor in enumerate((index, *self.ancestors[index]))
            ]
            lineage = pd.DataFrame(rows, columns=["ancestor", end, f"{end}_distance"], dtype="int64")
            pairs = pairs.rename(columns={end: "ancestor"}).merge(lineage, on="ancestor").drop(columns="ancestor")
        pairs = pairs.sort_values(["is_shipped", "source_distance", "target_distance", "link"])
        pairs = pairs.drop_duplicates(["source", "target"])
        is_linked = (pairs["link"] != REMOVED_LINK) & (pairs["source"] != pairs["target"])
        return pairs.loc[is_linked, ["source", "target", "link"]].reset_index(drop=True)

    @cached_property
    def indices(self) -> dict[str, int]:
        """The index of each type, by its name."""
        return {name: index for index, name in enumerate(self.types["name"].tolist())}

    @cached_property
    def ancestors(self) -> list[tuple[int, ...]]:
        """The indices of each type's ancestors, from its parent to its department."""
        parents = self.types["parent"].tolist()

        @cache
        def list_ancestors(index: int) -> tuple[int, ...]:
            return () if parents[index] < 0 else (parents[index], *list_ancestors(parents[index]))

        return [list_ancestors(index) for index in range(len(parents))]

    @cached_property
    def ancestor_levels(self) -> np.ndarray:
        """[levels, types] The index of each type's parent, then of its grandparent and so on, or -1."""
        return np.array(list(zip_longest(*self.ancestors, fillvalue=-1)), np.int64)

    @cached_property
    def kinds(self) -> np.ndarray:
        """[types] The index of each type's most general ancestor that is no group, or else its own."""
        is_group = self.types["is_group"].tolist()
        return np.array(
            [
                next((ancestor for ancestor in reversed(ancestors) if not is_group[ancestor]), index)
                for index, ancestors in enumerate(self.ancestors)
            ]
        )

    @cached_property
    def departments(self) -> np.ndarray:
        """[types] The index of each type's root."""
        return np.array([(index, *ancestors)[-1] for index, ancestors in enumerate(self.ancestors)])


@cache
def load_type_graph() -> TypeGraph:
    """Return the shipped graph."""
    return build_type_graph(read_shipped_rows("types"), read_shipped_rows("links"))


def build_type_graph(type_rows: pd.DataFrame, link_rows: pd.DataFrame) -> TypeGraph:
    """Build a graph from text rows with the columns of the shipped files. A link to an unknown type is omitted."""
    type_rows = type_rows.drop_duplicates("name", keep="last", ignore_index=True)
    index = pd.Index(type_rows["name"])
    types = type_rows[["name"]].assign(parent=index.get_indexer(type_rows["parent"]), is_group=type_rows["group"] != "")

    name_cells = type_rows[list(LANGUAGES)].assign(en=type_rows["name"] + VALUE_SEPARATOR + type_rows["en"])
    names = (
        name_cells.rename_axis("type_index").reset_index().melt("type_index", var_name="language", value_name="text")
    )
    names = names.assign(text=names["text"].str.split(VALUE_SEPARATOR, regex=False)).explode("text")

    links = link_rows.assign(
        source=index.get_indexer(link_rows["source"]),
        target=index.get_indexer(link_rows["target"]),
        match=[tuple(filter(None, cell.split(VALUE_SEPARATOR))) for cell in link_rows["match"].tolist()],
        is_custom=False,
    )
    links = links[(links["source"] >= 0) & (links["target"] >= 0)].reset_index(drop=True)
    return TypeGraph(types, names[names["text"] != ""].drop_duplicates(ignore_index=True), links)


def read_shipped_rows(directory_name: str) -> pd.DataFrame:
    """Return the text rows of all CSV files in the package's directory `directory_name`."""
    paths = sorted(files(__package__).joinpath(directory_name).iterdir(), key=lambda path: path.name)
    options = pyarrow.csv.ConvertOptions(null_values=[])
    tables = [pyarrow.csv.read_csv(pa.py_buffer(path.read_bytes()), convert_options=options) for path in paths]
    return pa.concat_tables(tables).to_pandas()
