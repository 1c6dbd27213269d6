"""The P-Companion model."""

import torch
from torch import Tensor, nn
from torch.nn import functional

PRODUCT_DIMENSIONS = 128
TYPE_DIMENSIONS = 64
FEATURE_INIT_STD = 0.3
TYPE_INIT_STD = 0.1
NEGATIVE_MARGIN = 2  # λ + ε: the squared distance between orthogonal unit vectors
PROJECTION_INIT_STD = 0.05
LOG_PRIOR_KEY = "log_prior"  # a checkpoint's array [products, 1], which is 0 for a product that is never a target
ITEM_LOGIT_SCALE = 6  # a cosine alone has too small a range for a softmax over a catalog


class PCompanion(nn.Module):
    """P-Companion (Hao et al., CIKM 2020), which predicts complementary types and then the products within each.

        Product2Vec   θ: three dense layers over catalog features, with unit norm               [products, 128]
                      loss H(|θ - θ_N|², y), where θ_N is the attention over similar neighbors
                      H(d², y) = [ε - y (λ - d²)]+ , with λ = ε = 1
        type logit    γ_i · φᶜ_j, where γ is φ through a bottleneck of half its size             [types, 64]
        item logit    s ((θ_i + δ_i) ⊙ (φᶜ_j W + b)) · (θ_j + δ_j), where δ is an id embedding   [products, 128]

        P(j | i) = softmax(type logit + item logit + log prior_j)

    A product's type is its primary category. The paper has no δ and no prior, and trains both modules with H, which
    stops at its margin and so cannot order the complements of one source. δ is zero for a new product.

    Args:
        feature_count: The number of catalog features.
        type_count: The number of product types.
        product_count: The number of products.
    """  # noqa: RUF002

    def __init__(self, feature_count: int, type_count: int, product_count: int) -> None:
        super().__init__()
        # This is the first dense layer, applied to a sparse input.
        self.feature_embedding = nn.EmbeddingBag(feature_count, PRODUCT_DIMENSIONS, mode="sum")
        self.encoder = nn.Sequential(
            nn.Tanh(),
            nn.Linear(PRODUCT_DIMENSIONS, PRODUCT_DIMENSIONS),
            nn.Tanh(),
            nn.Linear(PRODUCT_DIMENSIONS, PRODUCT_DIMENSIONS),
        )
        self.query_type_embedding = nn.Embedding(type_count, TYPE_DIMENSIONS)
        self.complement_type_embedding = nn.Embedding(type_count, TYPE_DIMENSIONS)
        self.type_transition = nn.Sequential(
            nn.Linear(TYPE_DIMENSIONS, TYPE_DIMENSIONS // 2),
            nn.ReLU(),
            nn.Linear(TYPE_DIMENSIONS // 2, TYPE_DIMENSIONS),
        )
        self.projection = nn.Linear(TYPE_DIMENSIONS, PRODUCT_DIMENSIONS)
        self.id_embedding = nn.Embedding(product_count, PRODUCT_DIMENSIONS, sparse=True)
        nn.init.zeros_(self.id_embedding.weight)
        nn.init.normal_(self.projection.weight, std=PROJECTION_INIT_STD)
        nn.init.normal_(self.feature_embedding.weight, std=FEATURE_INIT_STD)
        nn.init.normal_(self.complement_type_embedding.weight, std=TYPE_INIT_STD)
        nn.init.ones_(self.projection.bias)

    def encode_products(self, feature_indices: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
        """Return θ [n, 128] with unit norm, from bags of features in the input format of `nn.EmbeddingBag`."""
        return functional.normalize(self.encoder(self.feature_embedding(feature_indices, offsets, weights)))

    @staticmethod
    def aggregate_neighbors(products: Tensor, neighbors: Tensor) -> Tensor:
        """Return θ_N [n, d] from product embeddings [n, d] and the embeddings of their neighbors [n, k, d]."""
        attention_weights = (neighbors * products[:, None]).sum(-1).softmax(1)
        return (attention_weights[..., None] * neighbors).sum(1)

    def predict_complement_type(self, types: Tensor) -> Tensor:
        """Return the predicted embedding [n, 64] of the complementary type, for query type ids [n]."""
        return self.type_transition(self.query_type_embedding(types))

    def project_products(self, products: Tensor, types: Tensor) -> Tensor:
        """Return θ ⊙ (φᶜ W + b) [n, 128] for product embeddings [n, 128] and complementary type ids [n]."""
        return products * self.projection(self.complement_type_embedding(types))

    def build_source_factors(self, products: Tensor, types: Tensor) -> Tensor:
        """Return the type factors and then the item factors [n, 64 + 128] of sources, from θ + δ and their type ids."""
        return torch.cat([self.predict_complement_type(types), ITEM_LOGIT_SCALE * products], 1)

    def build_target_factors(self, products: Tensor, types: Tensor) -> Tensor:
        """Return the factors [n, 64 + 128] of targets, whose dot product with a source's is the sum of both logits.

        The projection is elementwise and depends only on the target's type, so it is applied to the target.
        """
        return torch.cat([self.complement_type_embedding(types), self.project_products(products, types)], 1)


def compute_hinge_loss(anchors: Tensor, positives: Tensor, negatives: Tensor, is_false_negative: Tensor) -> Tensor:
    """Return the mean hinge loss H.

    Only the negatives inside the margin are averaged, so that the many distant negatives do not dilute them.

    Args:
        anchors: The predicted embeddings, [n, d].
        positives: The positive of each anchor, [n, d].
        negatives: The negatives that all anchors share, [m, d].
        is_false_negative: The pairs of an anchor and a negative to ignore, [n, m].
    """
    positive_losses = (anchors - positives).square().sum(1)
    squared_distances = anchors.square().sum(1, keepdim=True) - 2 * anchors @ negatives.T + negatives.square().sum(1)
    negative_losses = (NEGATIVE_MARGIN - squared_distances).relu() * ~is_false_negative
    return (positive_losses + negative_losses.sum(1) / (negative_losses > 0).sum(1).clamp_min(1)).mean()
