"""Samplers of negative targets and of products that share a session."""

from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from pkgraph.models.training.constants import COUNT_SMOOTHING

POPULARITY_EXPONENT = 0.75  # flattens the distribution of negatives, as in word2vec
MIN_PROBABILITY = 1e-12
RANDOM_INTEGER_BOUND = 2**30  # a draw below this bound, modulo n, is almost uniform for any n that occurs


def compute_log_prior(counts: Tensor) -> Tensor:
    """Return the smoothed log frequency of each target. A score that is learned on top of it is a log lift."""
    return ((counts + COUNT_SMOOTHING) / (counts + COUNT_SMOOTHING).sum()).log()


def sample_from_cdf(cdf: Tensor, count: int, generator: torch.Generator | None = None) -> Tensor:
    """Draw indices with replacement, with probabilities proportional to their weights.

    Args:
        cdf: The cumulative sum of the weights.
        count: The number of draws.
        generator: A generator on the device of `cdf`, or None for the global generator.

    Returns:
        The indices, [count].
    """
    uniform_draws = torch.rand(count, generator=generator, dtype=torch.float64, device=cdf.device)
    return torch.searchsorted(cdf, uniform_draws * cdf[-1])


@dataclass(frozen=True)
class NegativeSampler:
    """A sampler of negative targets from the proposal distribution q ∝ count^0.75.

    Attributes:
        log_prior: The log frequency of each target, [targets].
        logit_correction: log prior - log q, [targets]. A sampled softmax adds it to each logit to learn log lifts.
        cdf: The cumulative sum of q, [targets].
    """

    log_prior: Tensor
    logit_correction: Tensor
    cdf: Tensor

    @classmethod
    def from_targets(cls, targets: Tensor, node_count: int) -> "NegativeSampler":
        """Build a sampler over `node_count` nodes from the target index of each training example."""
        log_prior = compute_log_prior(torch.bincount(targets, minlength=node_count).float())
        log_proposal = (POPULARITY_EXPONENT * log_prior).log_softmax(0)
        return cls(log_prior, log_prior - log_proposal, log_proposal.exp().double().cumsum(0))

    @classmethod
    def from_counts(cls, counts: Tensor, device: torch.device, excludes_unseen: bool = False) -> "NegativeSampler":
        """Build a sampler from target frequencies.

        Args:
            counts: The number of training examples of each target, on the CPU.
            device: The device to sample on.
            excludes_unseen: Whether a target with no example has probability 0.
        """
        weights = (counts + COUNT_SMOOTHING) ** POPULARITY_EXPONENT
        if excludes_unseen:
            weights = weights * (counts > 0)
        proposal = weights / weights.sum()
        log_prior = compute_log_prior(counts)
        logit_correction = log_prior - proposal.clamp_min(MIN_PROBABILITY).log()
        return cls(log_prior.to(device), logit_correction.to(device), proposal.double().cumsum(0).to(device))

    def sample_negatives(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """Return `count` target indices, drawn with replacement from `generator` or the global generator."""
        return sample_from_cdf(self.cdf, count, generator)


class SessionSampler:
    """A sampler of products that share a session. Pairs are sampled because they can be too many to enumerate.

    Args:
        lines: Session lines with the columns `session` and `product_index`. Sessions with a single line are dropped.
        device: The device to sample on.

    Attributes:
        lines: The remaining lines, sorted by session.
        products: The product index of each of those lines.
    """

    def __init__(self, lines: pd.DataFrame, device: torch.device) -> None:
        self.lines = lines[lines.duplicated("session", keep=False)].sort_values("session", kind="stable")
        sessions = self.lines.groupby("session")["product_index"]
        self.products = torch.tensor(self.lines["product_index"].to_numpy("int64"), device=device)
        self._positions = torch.tensor(sessions.cumcount().to_numpy("int64"), device=device)
        self._session_sizes = torch.tensor(sessions.transform("size").to_numpy("int64"), device=device)

    def __len__(self) -> int:
        return len(self.lines)

    def sample_context(self, line_indices: Tensor, count: int) -> Tensor:
        """Return `count` other products of each line's session, drawn with replacement, as [lines, count]."""
        positions = self._positions[line_indices, None]
        session_sizes = self._session_sizes[line_indices, None]
        draws = torch.randint(RANDOM_INTEGER_BOUND, (len(line_indices), count), device=line_indices.device)
        shifts = 1 + draws % (session_sizes - 1)
        session_starts = line_indices[:, None] - positions
        return self.products[session_starts + (positions + shifts) % session_sizes]
