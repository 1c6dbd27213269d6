"""The ConvE scorer."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pkgraph.models.kge.scorers.base import Scorer

FILTER_COUNT = 32
MAX_KERNEL_SIZE = 3
FEATURE_MAP_DROPOUT = 0.2
HIDDEN_DROPOUT = 0.17
RELU_SLOPES = (1.0, 0.0)
LINEAR_QUERY_NORM = 2.5
IDENTITY_GAIN = 10  # the layer normalization cancels it, so it only reduces the relative size of the first updates


class ConvE(Scorer):
    """ConvE (Dettmers et al., 2018), which convolves h and r stacked as a 2D image.

        score = g(ReLU(conv([h; r], ω)) W) · t + b              h, r, t: [d]

    g is the paper's ReLU. After `initialize_for_short_training`, each relation learns its two slopes in each dimension.

    An entity's embedding [d + 1] ends with its bias b. Each batch of a shop has a single relation, whose statistics
    differ from those of the others, so one layer normalization replaces the paper's three batch normalizations.
    """

    def __init__(self, relation_count: int, dimensions: int) -> None:
        super().__init__(relation_count, dimensions)
        self.entity_dimensions = dimensions + 1
        row_count = max(divisor for divisor in range(1, math.isqrt(dimensions) + 1) if dimensions % divisor == 0)
        height = 2 * row_count
        width = dimensions // row_count
        kernel_size = min(MAX_KERNEL_SIZE, height, width)
        self.layers = nn.Sequential(
            nn.Unflatten(1, (1, height, width)),
            nn.Conv2d(1, FILTER_COUNT, kernel_size, bias=False),
            nn.ReLU(inplace=True),
            nn.Dropout2d(FEATURE_MAP_DROPOUT),
            nn.Flatten(),
            nn.Linear(FILTER_COUNT * (height - kernel_size + 1) * (width - kernel_size + 1), dimensions),
            nn.Dropout(HIDDEN_DROPOUT),
            nn.LayerNorm(dimensions, elementwise_affine=False),
        )
        # The slopes of g for positive and then for negative inputs, [relations, 2d].
        relu_slopes = torch.tensor(RELU_SLOPES).repeat_interleave(dimensions).repeat(relation_count, 1)
        self.output_slopes = nn.Parameter(relu_slopes, requires_grad=False)
        self.register_load_state_dict_pre_hook(_add_default_slopes)

    @torch.no_grad()
    def initialize_for_short_training(self) -> None:
        """Initialize g as linear, and the layers so that the query is proportional to the centered head.

        With random layers and a ReLU, all heads get almost the same positive query, so the model learns only the
        popularity of each tail for many epochs.
        """
        self.output_slopes.fill_(LINEAR_QUERY_NORM / math.sqrt(self.dimensions)).requires_grad_()
        # Filters in opposite pairs preserve the linear feature maps, because ReLU(x) - ReLU(-x) = x.
        filters, opposite_filters = self.layers.get_parameter("1.weight").chunk(2)
        opposite_filters.copy_(-filters)
        feature_maps = self.layers[:2](torch.eye(2 * self.dimensions)).flatten(1) / 2
        self.layers.get_parameter("5.weight").copy_(IDENTITY_GAIN * feature_maps.pinverse()[:, : self.dimensions].T)
        self.layers.get_parameter("5.bias").zero_()

    def build_queries(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Return the network's output followed by a constant 1, which selects the tail's bias, [n, d + 1]."""
        outputs = self.layers(torch.cat([heads[:, :-1], self.embed_relations(relations)], 1))
        positive_slopes, negative_slopes = functional.embedding(relations, self.output_slopes).chunk(2, 1)
        return functional.pad(outputs * torch.where(outputs > 0, positive_slopes, negative_slopes), (0, 1), value=1)


def _add_default_slopes(scorer: ConvE, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Keep the ReLU of a new `scorer` if `state` is from release 0.1.0, which stores no slopes."""
    state.setdefault(f"{prefix}output_slopes", scorer.output_slopes)
