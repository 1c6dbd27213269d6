"""Early stopping on a validation score."""

import copy
import math
from typing import Any

from torch import nn

MIN_RELATIVE_IMPROVEMENT = 0.003


class EarlyStopping:
    """A record of the best validation score and its parameters. Higher scores are better.

    Args:
        patience: The number of consecutive validations without improvement after which training stops.
        min_improvement: The relative increase of the best score that counts as an improvement.
        prefers_latest: Whether a score that ties with the best score replaces the best parameters.
    """

    def __init__(
        self, patience: int, min_improvement: float = MIN_RELATIVE_IMPROVEMENT, prefers_latest: bool = True
    ) -> None:
        self.patience = patience
        self.min_improvement = min_improvement
        self.prefers_latest = prefers_latest
        self.best_score = -math.inf
        self._best_state: dict[str, Any] | None = None
        self._stale_count = 0

    @property
    def should_stop(self) -> bool:
        """Whether the last `patience` validations showed no improvement."""
        return self._stale_count >= self.patience

    def record_score(self, score: float, model: nn.Module) -> bool:
        """Record one validation, and copy the parameters of `model` if `score` is the best so far.

        Returns:
            Whether `score` is the best so far.
        """
        is_improvement = score > self.best_score * (1 + self.min_improvement)
        self._stale_count = 0 if is_improvement else self._stale_count + 1
        is_best = score >= self.best_score if self.prefers_latest else score > self.best_score
        if is_best:
            self.best_score = score
            self._best_state = copy.deepcopy(model.state_dict())
        return is_best

    def restore_best_state(self, model: nn.Module) -> None:
        """Load the parameters of the best validation into `model`, if a validation was recorded."""
        if self._best_state is not None:
            model.load_state_dict(self._best_state)
