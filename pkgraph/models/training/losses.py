"""The sampled softmax, which most models train with."""

import torch
from torch import Tensor

MASKED_LOGIT = -1e9  # has probability 0 in a softmax, and unlike -inf never produces NaN


def compute_positive_log_probs(positive_logits: Tensor, *negative_logits: Tensor) -> Tensor:
    """Return the log probability of each positive in a softmax with its negatives.

    Args:
        positive_logits: The logit of each example's positive, [n].
        negative_logits: The logits of each example's negatives, as one or more tensors [n, m].

    Returns:
        A tensor [n], whose negated mean is the cross-entropy loss.
    """
    return torch.cat([positive_logits[:, None], *negative_logits], 1).log_softmax(1)[:, 0]
