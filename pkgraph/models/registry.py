"""The registry of models. `pkgraph --help` reads it, so it must not import torch, pandas or pydantic."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pkgraph.config import ModelSettings, TrainingConfig
from pkgraph.errors import InputError
from pkgraph.models.custom.protocol import CUSTOM_MODEL_PREFIX
from pkgraph.models.spec import ModelSpec, PaperRole, import_entry_point
from pkgraph.relations import TASKS, select_relations

if TYPE_CHECKING:
    from pkgraph.models.custom.sources import ScoreSource

__all__ = [
    "DEFAULT_MODEL",
    "HEURISTIC_MODEL",
    "MODEL_SPECS",
    "ModelSpec",
    "PaperRole",
    "create_training_config",
    "get_default_evaluation_models",
    "get_model_spec",
    "import_module_class",
]

DEFAULT_MODEL = "auto"
HEURISTIC_MODEL = "evidence"

MAX_SEED = 2**32 - 1
FULL_BUDGET_TASK_COUNT = 3  # with fewer rankers, the embeddings train on proportionally fewer examples
# A probability or a heuristic score below this is noise. Softmax scores shrink with the catalog, so have no minimum.
MIN_CALIBRATED_SCORE = 0.01

_DISTANCE_SETTINGS = {"learning_rate": 0.4, "penalty": 0.001}
_BILINEAR_SETTINGS = {"learning_rate": 0.1, "penalty": 0.01}


def _define_kge_model(
    name: str, module_path: str, default_settings: Mapping[str, Any], has_raw_pair_variant: bool = False
) -> ModelSpec:
    return ModelSpec(
        name=name,
        fit_path="kge.trainer:fit_kge",
        load_path="kge.predictor:KGEPredictor",
        module_path=module_path,
        default_settings=default_settings,
        supports_all_relations=True,
        paper_role=PaperRole.KGE_BASELINE,
        has_raw_pair_variant=has_raw_pair_variant,
    )


def _define_recommender(name: str, module_path: str) -> ModelSpec:
    return ModelSpec(
        name=name,
        fit_path="recommenders.trainer:fit_recommender",
        load_path="recommenders.predictor:RecommenderPredictor",
        module_path=module_path,
        default_settings={"learning_rate": 0.1, "penalty": 0.001},
        paper_role=PaperRole.RECOMMENDER_BASELINE,
    )


_SPECS = (
    ModelSpec(
        name=DEFAULT_MODEL,
        fit_path="default_model:fit_default_model",
        load_path="default_model:load_default_model",
        update_path="pkg.trainer:update_pkg",
        embedding_load_path="pkg.predictor:PKGPredictor",
        default_settings={"basket_decoder": "neighborhood"},
        default_min_score=MIN_CALIBRATED_SCORE,
        uses_features=True,
        has_ranker=True,
        has_pkg_embeddings=True,
        supports_distributed=True,
        supports_all_relations=True,
        keeps_other_lists=False,
        is_evaluated_by_default=True,
        paper_role=PaperRole.RANKER,
    ),
    ModelSpec(
        name=HEURISTIC_MODEL,
        fit_path="heuristic_model:fit_heuristic_model",
        load_path="heuristic_model:load_heuristic_model",
        update_path="heuristic_model:update_heuristic_model",
        default_min_score=MIN_CALIBRATED_SCORE,
        uses_torch=False,
        uses_features=True,
        has_embeddings=False,
        supports_all_relations=True,
        keeps_other_lists=False,
        is_evaluated_by_default=True,
    ),
    ModelSpec(
        name="pkg",
        fit_path="pkg.decoder.entry_points:fit_pkg",
        load_path="pkg.decoder.entry_points:load_pkg",
        update_path="pkg.trainer:update_pkg",
        embedding_load_path="pkg.predictor:PKGPredictor",
        # The default model has trees over equivalent features instead of the first two.
        default_settings={"start": "spectral", "pair_decoder": "neighborhood", "basket_decoder": "neighborhood"},
        has_pkg_embeddings=True,
        supports_distributed=True,
        supports_all_relations=True,
        publishes_fallback_lists=False,
        logs_substitute_fallback=True,
        is_evaluated_by_default=True,
        paper_role=PaperRole.PROPOSED,
    ),
    ModelSpec(
        name="p-companion",
        fit_path="p_companion.trainer:fit_p_companion",
        load_path="p_companion.predictor:PCompanionPredictor",
        is_evaluated_by_default=True,
    ),
    ModelSpec(
        name="joie",
        fit_path="joie.predictor:fit_joie",
        load_path="joie.predictor:JoiePredictor",
        has_category_links=True,
    ),
    _define_kge_model("transe", "kge.scorers.translational:TransE", _DISTANCE_SETTINGS, has_raw_pair_variant=True),
    _define_kge_model("transh", "kge.scorers.translational:TransH", _DISTANCE_SETTINGS),
    _define_kge_model("transr", "kge.scorers.translational:TransR", _DISTANCE_SETTINGS),
    _define_kge_model("transd", "kge.scorers.translational:TransD", _DISTANCE_SETTINGS, has_raw_pair_variant=True),
    _define_kge_model("rescal", "kge.scorers.bilinear:RESCAL", _BILINEAR_SETTINGS),
    _define_kge_model("distmult", "kge.scorers.bilinear:DistMult", _BILINEAR_SETTINGS, has_raw_pair_variant=True),
    _define_kge_model("complex", "kge.scorers.bilinear:ComplEx", _BILINEAR_SETTINGS),
    _define_kge_model("hole", "kge.scorers.bilinear:HolE", _BILINEAR_SETTINGS),
    _define_kge_model("rotate", "kge.scorers.rotate:RotatE", _DISTANCE_SETTINGS),
    _define_kge_model("conve", "kge.scorers.conve:ConvE", {"learning_rate": 0.1, "penalty": 0.001}),
    _define_recommender("fm", "recommenders.fm:FM"),
    _define_recommender("bpr", "recommenders.bpr:BPR"),
    _define_recommender("prod2vec", "recommenders.prod2vec:Prod2Vec"),
    _define_recommender("triple2vec", "recommenders.triple2vec:Triple2Vec"),
)
MODEL_SPECS = {spec.name: spec for spec in _SPECS}
_CUSTOM_SPEC = ModelSpec(
    name=CUSTOM_MODEL_PREFIX,
    fit_path="custom.entry_points:fit_custom_model",
    load_path="custom.entry_points:load_custom_model",
    uses_torch=False,
    fallback_model=HEURISTIC_MODEL,
)


def get_model_spec(name: str) -> ModelSpec:
    """Return the specification of the model `name`, which is registered or is a user's.

    Raises:
        InputError: If no model has this name.
    """
    if str(name).startswith(CUSTOM_MODEL_PREFIX):
        return replace(_CUSTOM_SPEC, name=name)
    if name not in MODEL_SPECS:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(MODEL_SPECS)}.")
    return MODEL_SPECS[name]


def import_module_class(name: str) -> Any:
    """Import and return the `nn.Module` class of the model `name`, which must declare a `module_path`."""
    module_path = get_model_spec(name).module_path
    assert module_path, f"The model {name!r} declares no module_path."
    return import_entry_point(module_path)


def get_default_evaluation_models() -> list[str]:
    """Return the names of the models that `evaluate` includes by default, with the default model last."""
    names = [spec.name for spec in MODEL_SPECS.values() if spec.is_evaluated_by_default]
    return sorted(names, key=lambda name: name == DEFAULT_MODEL)


def create_training_config(
    model: "str | ScoreSource",
    seed: int,
    settings: Mapping[str, Any],
    relations: Iterable[str] | str | None = None,
    is_update: bool = False,
    pair_scores: "ScoreSource | None" = None,
) -> TrainingConfig:
    """Validate the options of `train`, and merge them with the model's defaults.

    Args:
        model: The value of `--model`, or a user's model.
        seed: The value of `--seed`.
        settings: The values of `--set`, by key.
        relations: The relations that get a ranker, or None for every task.
        is_update: The value of `--update`.
        pair_scores: The user's scores for the rankers.

    Returns:
        The configuration of the training.

    Raises:
        InputError: If an option is invalid.
    """
    model_name, custom_model = (model, None) if isinstance(model, str) else (model.name, model)
    spec = get_model_spec(model_name)
    if model_name not in MODEL_SPECS and custom_model is None:
        raise InputError(
            f"The model {model_name} is a Python object, and only its scores are saved. Pass it to `Shop.train`, "
            f"or run `pkgraph complete` to publish the saved scores. `--model {DEFAULT_MODEL}` replaces it."
        )
    if custom_model and settings:
        raise InputError(f"Settings do not apply to {model_name}. Pass its hyperparameters to its constructor.")
    if pair_scores and not spec.has_ranker:
        raise InputError(f"Pair scores are a feature of the {DEFAULT_MODEL} model's ranker, and {model_name} has none.")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED}, not {seed}.")
    tasks = tuple(relation.name for relation in select_relations(relations)) if relations else TASKS
    example_fraction = 1 if "max_examples" in settings else min(len(tasks) / FULL_BUDGET_TASK_COUNT, 1)
    model_settings = ModelSettings(**spec.default_settings).apply_overrides(settings)
    return TrainingConfig(
        model_name, seed, model_settings, tasks, is_update, example_fraction, custom_model, pair_scores
    )
