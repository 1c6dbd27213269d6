"""The experiments that the paper's protocol runs for each model."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pkgraph.evaluation.paper import results
from pkgraph.evaluation.paper.splits import PaperSplits
from pkgraph.evaluation.paper.tasks import CLASSIFICATION_TASKS, LINK_TASKS, NEXT_ITEM_TASK, SEARCH_TASKS
from pkgraph.models.registry import ModelSpec, PaperRole, get_model_spec
from pkgraph.relations import SESSION_RELATIONS

WITH_GRAPH_VARIANT = "with PRG"
WITHOUT_GRAPH_VARIANT = "no PRG"
CORRELATIONS_VARIANT = "task correlations"
ABLATION_OVERRIDES = {
    results.UNIFORM_VARIANT: {"schedule": "uniform"},
    results.MEAN_POOLING_VARIANT: {"pooling": "mean"},
    results.IDS_ONLY_VARIANT: {"features": "ids"},
    results.NO_CUSTOMER_VARIANT: {"customer": "none"},
    results.NO_BASKET_DECODER_VARIANT: {"basket_decoder": "dot"},
    results.PAIR_DECODER_VARIANT: {"pair_decoder": "neighborhood"},
    results.PUBLISHED_FORM_VARIANT: {"features": "ids", "basket_decoder": "dot"},
}
# The ablations that affect only some tasks.
ABLATION_TASKS = {
    results.NO_CUSTOMER_VARIANT: (NEXT_ITEM_TASK,),
    results.NO_BASKET_DECODER_VARIANT: (NEXT_ITEM_TASK,),
    results.PAIR_DECODER_VARIANT: SESSION_RELATIONS,
}
# A KGE model must not build a relation graph of its own: the dataset "graph" already contains it as links.
KGE_OVERRIDES = {"graph": "raw"}


@dataclass(frozen=True)
class Experiment:
    """One training of a model, and its evaluation.

    Attributes:
        model: The model's name.
        variant: The label of this configuration, which is empty for the default one.
        dataset_key: The key in `PaperSplits.datasets` of the training data.
        tasks: The tasks to evaluate.
        overrides: The settings that differ from the model's.
        part: The part of the results that the experiment belongs to.
    """

    model: str
    variant: str
    dataset_key: str
    tasks: tuple[str, ...]
    overrides: dict[str, str] = field(default_factory=dict)
    part: str = results.SCORES_PART

    @property
    def key(self) -> str:
        """The identifier under which the result is stored."""
        return " / ".join([self.model, self.variant, self.dataset_key, *self.overrides.values()])


def plan_experiments(model_name: str, splits: PaperSplits) -> list[Experiment]:
    """List the experiments of a model, according to its role in the paper.

    Args:
        model_name: A registered model.
        splits: The data, which determines the available tasks.

    Returns:
        The experiments in execution order.
    """
    spec = get_model_spec(model_name)
    if spec.paper_role is PaperRole.RECOMMENDER_BASELINE:
        next_item_tasks = [task for task in splits.tasks if task == NEXT_ITEM_TASK]
        return _plan_session_experiments(model_name, "", next_item_tasks, splits, {})
    if spec.paper_role is PaperRole.KGE_BASELINE:
        return _plan_kge_experiments(spec, splits)
    experiments = _plan_session_experiments(model_name, "", splits.tasks, splits, {})
    link_tasks = tuple(task for task in splits.tasks if task in LINK_TASKS)
    if spec.paper_role in (PaperRole.PROPOSED, PaperRole.RANKER) and link_tasks:
        experiments.append(Experiment(model_name, WITH_GRAPH_VARIANT, "both", link_tasks))
    if spec.paper_role is PaperRole.PROPOSED and splits.tasks:
        experiments += _plan_analysis_experiments(model_name, splits)
    return experiments


def _get_dataset_key(task: str, splits: PaperSplits) -> str:
    return "impressions" if task == NEXT_ITEM_TASK and "impressions" in splits.datasets else "sessions"


def _plan_session_experiments(
    model_name: str,
    variant: str,
    tasks: Sequence[str],
    splits: PaperSplits,
    overrides: dict[str, str],
    part: str = results.SCORES_PART,
) -> list[Experiment]:
    """Return one experiment for each session dataset that the tasks require."""
    tasks_by_dataset: dict[str, list[str]] = {}
    for task in tasks:
        tasks_by_dataset.setdefault(_get_dataset_key(task, splits), []).append(task)
    return [
        Experiment(model_name, variant, dataset_key, tuple(dataset_tasks), overrides, part)
        for dataset_key, dataset_tasks in tasks_by_dataset.items()
    ]


def _plan_kge_experiments(spec: ModelSpec, splits: PaperSplits) -> list[Experiment]:
    tasks = tuple(task for task in splits.tasks if task != NEXT_ITEM_TASK)
    if not tasks:
        return []
    if not set(tasks) & set(LINK_TASKS):
        # Without product pairs, the variants with and without the relation graph are identical.
        return [Experiment(spec.name, "", "graph", tasks, KGE_OVERRIDES)]
    graph_experiment = Experiment(spec.name, WITH_GRAPH_VARIANT, "graph", tasks, KGE_OVERRIDES)
    if spec.has_raw_pair_variant:
        return [Experiment(spec.name, WITHOUT_GRAPH_VARIANT, "sessions", tasks, KGE_OVERRIDES), graph_experiment]
    return [graph_experiment]


def _plan_analysis_experiments(model_name: str, splits: PaperSplits) -> list[Experiment]:
    """Return the ablations, the single-task trainings and the task correlation experiment."""
    part = results.ANALYSIS_PART
    experiments = []
    for variant, overrides in ABLATION_OVERRIDES.items():
        tasks = [task for task in splits.tasks if task in ABLATION_TASKS.get(variant, splits.tasks)]
        experiments += _plan_session_experiments(model_name, variant, tasks, splits, overrides, part)
    tasks_by_relation: dict[str, list[str]] = {}
    for task in splits.tasks:
        tasks_by_relation.setdefault(_get_training_relation(task, splits), []).append(task)
    for relation, tasks in tasks_by_relation.items():
        overrides = {"schedule": relation}
        experiments += _plan_session_experiments(
            model_name, results.SINGLE_TASK_VARIANT, tasks, splits, overrides, part
        )
    experiments.append(
        Experiment(model_name, CORRELATIONS_VARIANT, "sessions", ("all tasks",), part=results.CORRELATIONS_PART)
    )
    return experiments


def _get_training_relation(task: str, splits: PaperSplits) -> str:
    """Return the relation whose loss trains the model for `task`."""
    if task in CLASSIFICATION_TASKS:
        return "is_a"
    if task in SEARCH_TASKS:
        return "search"
    if task == NEXT_ITEM_TASK:
        return "complement" if len(splits.datasets[_get_dataset_key(task, splits)].purchases) else "co_view"
    return task
