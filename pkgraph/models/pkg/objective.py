"""The loss and the validation metric of one task of the PKG model."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from pkgraph.models.pkg.model import PKGModel, build_context
from pkgraph.models.pkg.sampler import create_negative_sampler
from pkgraph.models.pkg.task import LinkTask
from pkgraph.models.training.losses import MASKED_LOGIT, compute_positive_log_probs


class TaskObjective:
    """A sampled softmax of each seed's target against the negatives that its batch shares.

    Args:
        task: The task.
        device: The device of the model and the batches.
    """

    def __init__(self, task: LinkTask, device: torch.device) -> None:
        self.task = task
        self._logit_correction = create_negative_sampler(task, device).logit_correction

    def compute_loss(self, model: PKGModel, batch: HeteroData) -> Tensor:
        """Return the weighted mean cross-entropy of `model` on `batch`."""
        positive_logits, negative_logits, weights = self._compute_logits(model, batch)
        return (-compute_positive_log_probs(positive_logits, negative_logits) * weights).mean()

    @torch.no_grad()
    def compute_mrr(self, model: PKGModel, batches: Iterable[HeteroData]) -> float:
        """Return the mean reciprocal rank of the positives in `batches` among the sampled negatives."""
        ranks = []
        for batch in batches:
            positive_logits, negative_logits, _ = self._compute_logits(model, batch)
            ranks.append(1 + (negative_logits >= positive_logits[:, None]).sum(1))
        return (1 / torch.cat(ranks)).mean().item()

    def _compute_logits(self, model: PKGModel, batch: HeteroData) -> tuple[Tensor, Tensor, Tensor]:
        """Return the positive logits [seeds], the negative logits [seeds, negatives] and the weights [seeds]."""
        task = self.task
        context = build_context(batch, task)
        queries, node_embeddings = model(batch, task, context)
        seed_count = len(queries)
        # The labeled edges are the positives with their weights, and then the negatives with minus their draw counts.
        targets = batch[task.label_edge_type].edge_label_index[1]
        labels = batch[task.label_edge_type].edge_label
        target_embeddings = node_embeddings.index_select(0, targets)
        corrections = self._logit_correction[batch[task.target].n_id[targets]]
        positive_logits = (queries * target_embeddings[:seed_count]).sum(1) + corrections[:seed_count]
        negative_bias = corrections[seed_count:] + (-labels[seed_count:]).log()
        negative_logits = torch.addmm(negative_bias, queries, target_embeddings[seed_count:].T)

        # Neither a seed's target nor a product in its context is a negative for that seed.
        excluded_nodes = targets[:seed_count, None]
        if task.member == task.target:
            excluded_nodes = torch.cat([excluded_nodes, torch.where(context.mask, context.members, excluded_nodes)], 1)
        _mask_false_negatives(negative_logits, targets[seed_count:], excluded_nodes, len(node_embeddings))
        return positive_logits, negative_logits, labels[:seed_count]


def _mask_false_negatives(logits: Tensor, negative_nodes: Tensor, excluded_nodes: Tensor, node_count: int) -> None:
    """Mask the entries of `logits` [seeds, negatives] whose negative is in the seed's row of `excluded_nodes`."""
    column_by_node = torch.full((node_count,), -1, device=logits.device)
    column_by_node[negative_nodes] = torch.arange(logits.shape[1], device=logits.device)
    columns = column_by_node.take(excluded_nodes)
    rows, positions = (columns >= 0).nonzero(as_tuple=True)
    # Bypassing autograd is safe, since the softmax gives these entries a zero gradient.
    logits.data[rows, columns[rows, positions]] = MASKED_LOGIT
