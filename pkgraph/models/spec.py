"""The specification of a model: its entry points, its defaults and its capabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from importlib import import_module
from typing import Any


class PaperRole(Enum):
    """The role of a model in the experiments of `evaluate --paper`."""

    PROPOSED = "proposed"  # the paper's own model, which also gets the ablations
    RANKER = "ranker"  # a ranker on top of the proposed model
    KGE_BASELINE = "kge_baseline"  # evaluated on every task except next-item prediction
    RECOMMENDER_BASELINE = "recommender_baseline"  # evaluated only on next-item prediction
    REFERENCE = "reference"  # not in the paper, and evaluated with its default settings


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """A registered model.

    Entry points are "module:attribute" paths relative to `pkgraph.models`, and are imported on first use.

    Attributes:
        name: The value of `--model`.
        fit_path: A function `(dataset, config, device) -> Checkpoint`.
        load_path: A function or class `(checkpoint, dataset, device) -> Model`.
        update_path: A function `(checkpoint, dataset, config, device) -> Checkpoint` that resumes training.
        embedding_load_path: Replaces `load_path` when only the embeddings are needed.
        module_path: The `nn.Module` class, for a model whose family shares one trainer.
        default_settings: The defaults that differ from those of `ModelSettings`.
        default_min_score: The default of `--min-score`.
        uses_torch: Whether the entry points take a `torch.device`. Otherwise `device` is None.
        uses_features: Whether the model scores every task that the feature extractor supports.
        has_ranker: Whether the model fits a ranker for each task.
        has_embeddings: Whether the loaded model has `get_embeddings(node_type)`.
        has_pkg_embeddings: Whether the checkpoint has the PKG model, which serves requests without torch.
        has_category_links: Whether the loaded model has `predict_category_links(count)`.
        supports_distributed: Whether torchrun may train the model on several workers.
        supports_all_relations: Whether a relation is skipped only when the shop has no data for it.
        keeps_other_lists: Whether published lists remain when the model has none for their relation.
        publishes_fallback_lists: Whether a relation that is scored through another relation gets lists.
        logs_substitute_fallback: Whether training logs that substitutes come from embedding similarity alone.
        is_evaluated_by_default: Whether `evaluate` includes the model when no `--model` is passed.
        paper_role: The model's role in `evaluate --paper`.
        fallback_model: The model without parameters that serves the searches and baskets that this one cannot.
        has_raw_pair_variant: Whether `evaluate --paper` also trains the model without the product relation graph.
    """

    name: str
    fit_path: str
    load_path: str
    update_path: str | None = None
    embedding_load_path: str | None = None
    module_path: str | None = None
    default_settings: Mapping[str, Any] = field(default_factory=dict)
    default_min_score: float = 0
    uses_torch: bool = True
    uses_features: bool = False
    has_ranker: bool = False
    has_embeddings: bool = True
    has_pkg_embeddings: bool = False
    has_category_links: bool = False
    supports_distributed: bool = False
    supports_all_relations: bool = False
    keeps_other_lists: bool = True
    publishes_fallback_lists: bool = True
    logs_substitute_fallback: bool = False
    is_evaluated_by_default: bool = False
    paper_role: PaperRole = PaperRole.REFERENCE
    fallback_model: str | None = None
    has_raw_pair_variant: bool = False

    @property
    def can_resume(self) -> bool:
        """Whether `--update` can resume training from a checkpoint."""
        return self.update_path is not None

    @property
    def is_paper_tuned(self) -> bool:
        """Whether `evaluate --paper` tunes the learning rate and the popularity weight, under a shared budget."""
        return self.paper_role in (PaperRole.PROPOSED, PaperRole.KGE_BASELINE, PaperRole.RECOMMENDER_BASELINE)


def import_entry_point(path: str) -> Any:
    """Import and return the attribute at a "module:attribute" path relative to `pkgraph.models`."""
    module_name, attribute_name = path.split(":")
    return getattr(import_module(f"pkgraph.models.{module_name}"), attribute_name)
