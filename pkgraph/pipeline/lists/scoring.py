"""Scoring the candidates of a new run: every list, or on an update the stale ones. Nothing is written."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pkgraph.config import ListConfig
from pkgraph.data import request_batch
from pkgraph.data.request_batch import Model
from pkgraph.features.blend.indirect_products import MIN_LIST_LENGTH
from pkgraph.ingest.derived import novelty, source_digests
from pkgraph.models import lifecycle
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.registry import get_model_spec
from pkgraph.pipeline.lists import category_links
from pkgraph.pipeline.lists.incremental import ReusableCandidates, merge_lists
from pkgraph.pipeline.shop_data import LoadedData
from pkgraph.progress import format_count, log_detail, log_info
from pkgraph.ranking import diversity, policy, reasons
from pkgraph.ranking.candidates import map_candidates_to_ids, select_source_indices
from pkgraph.ranking.runs import ListMetadata, ListOptions
from pkgraph.relations import Relation


@dataclass(frozen=True)
class RunPlan:
    """What a new run scores.

    Attributes:
        run_number: The number of the new run.
        load_number: The last load.
        config: The options of the command.
        options: The relations to score, each with its options.
        read_reusable: For an update, returns the stored candidates that lists with the given metadata may reuse.
    """

    run_number: int
    load_number: int
    config: ListConfig
    options: dict[Relation, ListOptions]
    read_reusable: Callable[[ListMetadata], ReusableCandidates | None] | None = None


@dataclass(frozen=True)
class ScoredRelation:
    """The candidates of one relation, and the digests of their sources' data."""

    metadata: ListMetadata
    candidates: pd.DataFrame
    digests: pd.DataFrame


@dataclass(frozen=True)
class ScoredRun:
    """The result of scoring a plan. `category_links` is None unless the model predicts them."""

    plan: RunPlan
    relations: dict[Relation, ScoredRelation]
    category_links: pd.DataFrame | None


def score_run(data: LoadedData, checkpoint: Checkpoint, plan: RunPlan, device: str) -> ScoredRun:
    """Score the relations of a plan, on the CPU if the automatically chosen GPU fails.

    Args:
        data: The shop's data.
        checkpoint: The trained model.
        plan: The relations and options.
        device: "auto", "cpu" or "cuda".

    Returns:
        The candidates of each relation that the model replaces.

    Raises:
        TrainingError: The model holds numbers that are not finite.
    """
    return lifecycle.run_with_cpu_fallback(lambda name: _score_on_device(data, checkpoint, plan, name), device)


def _score_on_device(data: LoadedData, checkpoint: Checkpoint, plan: RunPlan, device: str) -> ScoredRun:
    spec = get_model_spec(checkpoint.metadata.model_name)
    model = lifecycle.load_model(checkpoint, data.dataset, device)
    relations = {}
    links = None
    for relation, options in plan.options.items():
        is_learned = lifecycle.can_publish_relation(checkpoint, model, relation.name)
        if not is_learned and spec.keeps_other_lists:
            log_info(f"The {spec.name} model has no {relation.name} lists, so any that are published stay.")
            continue
        if not is_learned and "relations" in plan.config.explicit_options:
            log_info(f"No {relation.name} lists: the {spec.name} model has none for this shop.")
        metadata = ListMetadata(
            relation.name, plan.run_number, plan.load_number, options, checkpoint.metadata.fitted_at, plan.run_number
        )
        metadata = replace(metadata, override_digest=data.dataset.knowledge.override_digest)
        min_score = spec.default_min_score if options.min_score is None else options.min_score
        scorer = _RelationScorer(data, model, relation, metadata, min_score)
        if not is_learned:
            relations[relation] = scorer.score_sources(np.zeros(0, np.int64))
            continue
        sources = select_source_indices(data.workspace, relation)
        reusable = plan.read_reusable(metadata) if plan.read_reusable else None
        relations[relation] = scorer.score_sources(sources, reusable)
        if spec.has_category_links and relation.name == "complement":
            links = category_links.score_category_links(data.dataset, model, options.top, plan.run_number)
    return ScoredRun(plan, relations, links)


@dataclass(frozen=True)
class _RelationScorer:
    data: LoadedData
    model: Model
    relation: Relation
    metadata: ListMetadata
    min_score: float

    def score_sources(self, sources: np.ndarray, reusable: ReusableCandidates | None = None) -> ScoredRelation:
        """Score `sources`, except those whose `reusable` candidates are not stale."""
        workspace, relation, metadata = self.data.workspace, self.relation, self.metadata
        digests = source_digests.compute_source_digests(workspace, relation)
        if reusable is None:
            candidates = self._predict_candidates(sources)
        else:
            is_stale = reusable.find_stale_sources(digests).copy()
            if relation.source == relation.target:  # a list that a new product may enter is stale too
                new_sources = sources[reusable.find_new_sources(digests)[sources]]
                is_stale[self._predict_indices(new_sources)["target"]] = True
            new_candidates = self._predict_candidates(sources[is_stale[sources]])
            candidates = merge_lists(digests["id"][~is_stale], reusable.candidates, new_candidates)
            metadata = replace(metadata, last_full_run=reusable.last_full_run)
        return ScoredRelation(metadata, reasons.explain_candidates(workspace, relation, candidates), digests)

    def _predict_candidates(self, sources: np.ndarray) -> pd.DataFrame:
        if len(sources):
            log_detail(f"Scoring {self.relation.name}: {format_count(len(sources), 'list')}")
        candidates = map_candidates_to_ids(self.data.workspace, self.relation, self._predict_indices(sources))
        return candidates.assign(run=self.metadata.run_number)

    def _predict_indices(self, sources: np.ndarray) -> pd.DataFrame:
        """Return the model's predictions, with node indices in `source` and `target`."""
        if not len(sources):
            return request_batch.build_empty_predictions().rename(columns={"row": "source"})
        dataset, relation, options = self.data.dataset, self.relation, self.metadata.options
        if relation.source == "word":
            requests = request_batch.build_search_requests(dataset, dataset.get_ids("word")[sources].tolist())
        else:
            requests = request_batch.build_product_requests(dataset, relation.name, sources)
        if options.novel_only:
            shape = (len(dataset.get_ids(relation.source)), len(requests.target_mask))
            requests = requests.exclude_pairs(
                novelty.build_observed_matrix(self.data.workspace, relation, sources, shape)
            )

        candidate_count = options.top
        if relation.target == "product":
            candidate_count = policy.get_candidate_count(options.top, dataset.products["available"])
        is_diverse = options.diverse and relation.name == "complement"
        k = max(candidate_count, options.top * diversity.OVERFETCH_FACTOR) if is_diverse else candidate_count
        predictions = self.model.predict_top_k(replace(requests, omits_insignificant=options.min_score != 0), k)
        predictions = predictions.assign(score=predictions["score"].astype(np.float64).round(policy.SCORE_DECIMALS))
        predictions = predictions[self._find_listed_predictions(predictions)]
        if is_diverse:
            predictions = diversity.diversify_lists(predictions, dataset.primary_categories, candidate_count)
        return predictions.assign(source=sources[predictions["row"]])

    def _find_listed_predictions(self, predictions: pd.DataFrame) -> pd.Series:
        """Return a mask of the predictions that pass the minimum score, or that fill a short list."""
        is_listed = predictions["score"] >= self.min_score
        if self.metadata.options.min_score is None and "is_lead" in predictions:
            # A ranker gives a rarely sold product low scores throughout, so its type fills the list.
            is_short = is_listed.groupby(predictions["row"]).transform("sum") < MIN_LIST_LENGTH
            is_listed |= is_short & predictions["is_lead"] & (predictions["score"] > 0)
        return is_listed
