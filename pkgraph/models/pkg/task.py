"""The link prediction tasks of the PKG model.

Every task predicts an edge from a group node to a target, given a context:

    relation                  group                       context                            target
    complement, co_view       a session                   its other products                 one of its products
    the same, from links      a product's supplied list   the product and its other links    one linked product
    substitute                a product's supplied list   the product                        a substitute
    describe                  a product's description     some of its words                  the product
    search                    a query                     its words                          a clicked product
    is_a                      a product's memberships     the product                        its category
"""

from dataclasses import dataclass

from torch import Tensor

EdgeType = tuple[str, str, str]

FEATURE_NODE_TYPES = ("word", "category", "trait")


@dataclass(frozen=True)
class EdgeExamples:
    """Weighted positive edges.

    Attributes:
        edges: The group index and the target index of each example, [2, n].
        weights: The weight of each example in the loss, [n].
    """

    edges: Tensor
    weights: Tensor

    def __len__(self) -> int:
        return len(self.weights)

    def select_shard(self, rank: int, world_size: int) -> "EdgeExamples":
        """Return the examples whose group index is `rank` modulo `world_size`, or all examples if there are none."""
        mask = self.edges[0] % world_size == rank
        return EdgeExamples(self.edges[:, mask], self.weights[mask]) if mask.any() else self


@dataclass(frozen=True)
class LinkTask:
    """One link prediction task.

    Attributes:
        group: The node type of the groups, which also identifies the task.
        relation: The relation that the task trains.
        fanout: The maximum number of sampled context members.
        train: The training examples.
        validation: The validation examples.
        target_counts: The number of training examples of each target node.
        member: The node type of the context members.
        target: The node type of the targets.
        has_source: Whether group i belongs to product i, which is then the first member of its context.
    """

    group: str
    relation: str
    fanout: int
    train: EdgeExamples
    validation: EdgeExamples
    target_counts: Tensor
    member: str = "product"
    target: str = "product"
    has_source: bool = False

    @property
    def label_edge_type(self) -> EdgeType:
        """The type of the predicted edges."""
        return (self.group, "has_target", self.target)

    @property
    def context_edge_type(self) -> EdgeType:
        """The type of the edges from a group to its context members."""
        return (self.group, "has_member", self.member)

    @property
    def source_edge_type(self) -> EdgeType:
        """The type of the edges from a group to the product that it belongs to."""
        return (self.group, "has_source", "product")


def get_feature_edge_type(node_type: str) -> EdgeType:
    """Return the type of the edges from a product to its features of `node_type`."""
    return ("product", "has_feature", node_type)
