"""How the types of two products relate: as an add-on, as alternatives, or not at all."""

from functools import cached_property

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.knowledge.catalog import CatalogKnowledge

STRENGTH_WEIGHTS = {"needed": 1.0, "useful": 0.75, "occasional": 0.5}
SAME_TYPE_KINSHIP = 1.0
ANCESTOR_KINSHIP = 0.8  # a parka and a coat
SIBLING_KINSHIP = 0.5  # a parka and a raincoat
MIN_COMPANION_SHARE = 0.25  # from this share, two types go together without a link
MIN_SHARED_LINK_COSINE = 0.1  # the same over all types, whether or not the shop sells them
RELATED_LINK_STRENGTH = 0.6  # a dining table needs chairs, so a table may
NO_LINK = -1


class TypeRelations:
    """The relations between the types that the products of a catalog have.

    A type's code is its index among those types. Untyped products share the last code, which has no relations, so
    each [codes, codes] array can be indexed with the codes of any two products.

    Args:
        knowledge: The catalog's types and the type graph.

    Attributes:
        type_indices: [codes - 1] The row of each code in the type graph.
        codes: [products] The code of each product's type.
        confidences: [products] The confidence of each product's type, or 0.
        is_typed: [products] Whether the product has a type.
        links: The links of the type graph.
    """

    def __init__(self, knowledge: CatalogKnowledge) -> None:
        self._graph = knowledge.type_graph
        self.links = knowledge.type_graph.links
        product_types = knowledge.product_types["type_index"].to_numpy()
        self.is_typed = product_types >= 0
        self.type_indices = np.unique(product_types[self.is_typed])
        self.codes = np.where(self.is_typed, np.searchsorted(self.type_indices, product_types), len(self.type_indices))
        self.confidences = np.where(self.is_typed, knowledge.product_types["confidence"], 0).astype(np.float32)

    @cached_property
    def type_matrix(self) -> Matrix:
        """[products, codes] One-hot types, with an empty row for an untyped product."""
        return sparse.encode_one_hot(np.where(self.is_typed, self.codes, -1), len(self.type_indices) + 1)

    @cached_property
    def link_rows(self) -> np.ndarray:
        """[codes, codes] The row in `links` of the most specific link that each pair inherits, or NO_LINK."""
        pairs = self._graph.inherit_links(self.type_indices, self.type_indices)
        rows = np.full(self.kinships.shape, NO_LINK, np.int32)
        source_codes, target_codes = (np.searchsorted(self.type_indices, pairs[end]) for end in ("source", "target"))
        rows[source_codes, target_codes] = pairs["link"]
        return np.where(self.kinships >= ANCESTOR_KINSHIP, NO_LINK, rows)

    @cached_property
    def strengths(self) -> np.ndarray:
        """[codes, codes] The weight of each pair's link, or 0."""
        weights = self.links["strength"].map(STRENGTH_WEIGHTS).to_numpy(np.float32)
        return np.asarray(np.append(weights, np.float32(0))[self.link_rows])

    @cached_property
    def companion_shares(self) -> np.ndarray:
        """[codes, codes] Within a department, the cosine of two types' links: pegs and mallets both go with tents."""
        neighbors = sparse.normalize_l2(Matrix(np.maximum(self.strengths, self.strengths.T)))
        return np.asarray((neighbors @ neighbors.T).toarray() * self._is_same_department * (self.kinships == 0))

    @cached_property
    def indirect_strengths(self) -> np.ndarray:
        """[codes, codes] The evidence, in [0, 1], that two types with no link from the first go together.

        It is a link in the other direction, a link between a descendant or an ancestor of each, or links that they
        share within a department, to types that the shop may not sell.
        """
        graph = self._graph
        lineages = [(index, *graph.ancestors[index]) for index in range(len(graph.types))]
        pairs = np.array([(index, ancestor) for index, lineage in enumerate(lineages) for ancestor in lineage])
        descendants = sparse.build_matrix(pairs[:, 1], pairs[:, 0], (len(lineages),) * 2)
        stocked_types = sparse.encode_one_hot(np.append(self.type_indices, -1), len(lineages))
        relatives = stocked_types @ (descendants + descendants.T)
        links = sparse.build_matrix(self.links["source"], self.links["target"], descendants.shape)
        has_related_link = (relatives @ links @ relatives.T).toarray() > 0
        kinds = sparse.encode_one_hot(graph.kinds, len(lineages))
        linked_kinds = sparse.normalize_l2(sparse.binarize_values(relatives @ (links + links.T) @ kinds))
        shares = (linked_kinds @ linked_kinds.T).toarray() * self._is_same_department
        shares = np.maximum(
            shares * (shares >= MIN_SHARED_LINK_COSINE),
            self.companion_shares * (self.companion_shares >= MIN_COMPANION_SHARE),
        )
        strengths = np.maximum.reduce([self.strengths.T, RELATED_LINK_STRENGTH * has_related_link, shares])
        return np.asarray(strengths * (self.strengths == 0) * (self.kinships == 0) * ~self._is_removed, np.float32)

    @cached_property
    def _is_same_department(self) -> np.ndarray:
        departments = np.append(self._graph.departments[self.type_indices], -1)
        return np.asarray(departments[:, None] == departments)

    @cached_property
    def _is_removed(self) -> np.ndarray:
        """[codes, codes] The pairs whose link the shop has removed."""
        graph = self._graph
        is_removed = np.zeros(self.kinships.shape, bool)
        lineages = [{index, *graph.ancestors[index]} for index in self.type_indices.tolist()]
        for link in graph.removed_links:
            sources, targets = ([code for code, lineage in enumerate(lineages) if end in lineage] for end in link)
            is_removed[np.ix_(sources, targets)] = True
        return is_removed

    @cached_property
    def kinships(self) -> np.ndarray:
        """[codes, codes] How far the products of two types can replace each other, from 0 to SAME_TYPE_KINSHIP."""
        ancestors = self._graph.ancestors
        codes = {type_index: code for code, type_index in enumerate(self.type_indices.tolist())}
        is_descendant = np.diag(np.arange(len(codes) + 1) < len(codes))
        for type_index, code in codes.items():
            is_descendant[code, [codes[ancestor] for ancestor in ancestors[type_index] if ancestor in codes]] = True
        kinds = np.append(self._graph.kinds[self.type_indices], -1)
        is_same_kind = (kinds[:, None] == kinds) & (kinds >= 0)
        kinships = np.select(
            [is_descendant & is_descendant.T, is_descendant | is_descendant.T, is_same_kind],
            [SAME_TYPE_KINSHIP, ANCESTOR_KINSHIP, SIBLING_KINSHIP],
        )
        return kinships.astype(np.float32)

    def get_type_names(self, products: np.ndarray) -> np.ndarray:
        """Return the name of the type of each of `products`, or "" for an untyped one."""
        return np.asarray(
            np.append(self._graph.types["name"].to_numpy(object)[self.type_indices], "")[self.codes[products]]
        )

    def get_pair_values(self, table: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the entries of `table` [codes, codes] for the pairs of products `a` and `b`."""
        return np.asarray(table[self.codes[a], self.codes[b]])
