"""The options of `train` and `complete`, which are validated before any work starts."""

from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, get_args

from pkgraph.errors import InputError
from pkgraph.relations import TASKS, Relation, select_relations

if TYPE_CHECKING:
    from pkgraph.models.custom.sources import ScoreSource

LIST_OPTIONS = ("top", "min_score", "novel_only", "diverse")
DEFAULT_TOP = 10
MAX_TOP = 1_000

Number = TypeVar("Number", int, float)
Decoder = Literal["dot", "neighborhood"]
Schedule = Literal["weighted", "uniform", "complement", "co_view", "substitute", "describe", "search", "is_a"]


def positive_field(default: Number) -> Number:
    """Declare a dataclass field that `validate_field` requires to be a finite number above 0."""
    description = "a whole number above 0" if isinstance(default, int) else "a number above 0"
    return field(default=default, metadata={"gt": 0, "allow_inf_nan": False, "description": description})


def bounded_field(default: float, maximum: float) -> float:
    """Declare a dataclass field that `validate_field` requires to be a number from 0 to `maximum`."""
    description = f"a number from 0 to {maximum}"
    return field(default=default, metadata={"ge": 0, "le": maximum, "allow_inf_nan": False, "description": description})


def validate_field(declaration: Field[Any], value: object) -> Any:
    """Validate a value against the type and the constraints of a dataclass field.

    Args:
        declaration: A `Literal` field, or one from `positive_field` or `bounded_field`.
        value: The value, or its text from the command line.

    Returns:
        The value converted to the field's type.

    Raises:
        InputError: If the value has the wrong type or violates a constraint.
    """
    import pydantic  # imported on first use, to keep the start-up of the command line fast

    annotation: Any = Annotated[declaration.type, pydantic.Field(**declaration.metadata)]
    try:
        # Parsing the text rejects booleans, which pydantic would convert to 0 and 1.
        return pydantic.TypeAdapter(annotation).validate_python(str(value))
    except pydantic.ValidationError:
        requirement = declaration.metadata.get("description") or f"one of {', '.join(get_args(declaration.type))}"
        raise InputError(f"{declaration.name} must be {requirement}, not {value!r}.") from None


@dataclass(frozen=True)
class ModelSettings:
    """The hyperparameters that `--set key=value` changes. A model's specification may override these defaults."""

    dimensions: int = positive_field(64)
    epochs: int = positive_field(30)  # an upper bound: early stopping usually ends the training sooner
    max_examples: int = positive_field(3_000_000)  # bounds the training time of a large shop
    patience: int = positive_field(3)  # validations without improvement before early stopping
    validation: float = bounded_field(0.05, maximum=0.5)  # the fraction of the data that is held out
    batch_size: int = positive_field(1024)
    negatives: int = positive_field(512)
    learning_rate: float = positive_field(0.04)
    id_dropout: float = bounded_field(0.1, maximum=1)
    popularity: float = bounded_field(0.85, maximum=1)  # 0 ranks session pairs by lift, 1 by probability
    basket_fanout: int = positive_field(8)
    view_fanout: int = positive_field(8)
    link_fanout: int = positive_field(8)
    describe_fanout: int = positive_field(6)
    search_fanout: int = positive_field(10)
    word_fanout: int = positive_field(24)
    category_fanout: int = positive_field(12)
    trait_fanout: int = positive_field(2)
    category_dimensions: int = positive_field(10)
    start: Literal["random", "spectral"] = "random"  # the initialization of the product embeddings
    word_start: Literal["encoder", "random"] = "encoder"  # the initialization of the word embeddings
    pooling: Literal["attention", "mean"] = "attention"
    features: Literal["catalog", "ids"] = "catalog"
    pair_decoder: Decoder = "dot"  # the decoder of complements and co-views
    basket_decoder: Decoder = "dot"
    customer: Literal["history", "none"] = "history"  # what the neighborhood decoder knows of a basket's customer
    history_fanout: int = positive_field(100)
    schedule: Schedule = "weighted"
    graph: Literal["prg", "raw"] = "prg"  # whether a KGE model trains on the product relation graph or on raw pairs
    penalty: float = bounded_field(0.0, maximum=1)  # the regularization weight of KGE models and recommenders
    scorer: Literal["transe", "distmult", "hole"] = "transe"  # JOIE's scoring function
    cross_view: Literal["transformation", "grouping"] = "transformation"
    hierarchy: Literal["map", "near", "triples"] = "map"
    link_weights: Literal["equal", "level", "degree"] = "level"

    @property
    def feature_fanouts(self) -> dict[str, int]:
        """The maximum number of a product's sampled features, by node type."""
        return {"word": self.word_fanout, "category": self.category_fanout, "trait": self.trait_fanout}

    def apply_overrides(self, overrides: Mapping[str, Any]) -> "ModelSettings":
        """Return a copy with validated overrides.

        Args:
            overrides: Values, or their text, by setting name.

        Raises:
            InputError: If a key is not a setting, or its value is invalid.
        """
        declarations = {declaration.name: declaration for declaration in fields(self)}
        values = {}
        for key, value in overrides.items():
            if key not in declarations:
                raise InputError(f"There is no setting {key!r}. The settings are {', '.join(declarations)}.")
            values[key] = validate_field(declarations[key], value)
        return replace(self, **values)


@dataclass(frozen=True)
class TrainingConfig:
    """The validated options of one training. `models.registry.create_training_config` builds it.

    Attributes:
        model: The model's name in the registry.
        seed: The seed of all random number generators.
        settings: The hyperparameters.
        tasks: The tasks that get a ranker.
        is_update: Whether to resume from the saved checkpoint where possible.
        example_fraction: The fraction of `max_examples` that the ranker's embeddings train on.
        custom_model: The user's object, if `model` names one.
        pair_scores: The user's scores that the rankers read as a feature.
    """

    model: str
    seed: int
    settings: ModelSettings
    tasks: tuple[str, ...] = TASKS
    is_update: bool = False
    example_fraction: float = 1
    custom_model: "ScoreSource | None" = None
    pair_scores: "ScoreSource | None" = None


@dataclass(frozen=True)
class ListConfig:
    """The validated options of `complete`.

    Attributes:
        relations: The relations to score.
        top: The maximum length of a list.
        min_score: The minimum score of a list item, or None for the model's default.
        novel_only: Whether to exclude observed pairs.
        diverse: Whether to diversify each list.
        is_update: Whether to rescore only the sources whose data changed.
        explicit_options: The names of the options that the user passed.
    """

    relations: list[Relation]
    top: int
    min_score: float | None
    novel_only: bool
    diverse: bool
    is_update: bool
    explicit_options: frozenset[str]

    @classmethod
    def from_options(
        cls,
        names: Iterable[str] | str | None,
        top: int | None,
        min_score: float | None,
        novel_only: bool | None,
        diverse: bool | None = None,
        update: bool = False,
    ) -> "ListConfig":
        """Validate the options of `complete`. An option that is None takes its default.

        Args:
            names: The values of `--relation`.
            top: The value of `--top`.
            min_score: The value of `--min-score`.
            novel_only: The value of `--novel-only`.
            diverse: The value of `--diverse`.
            update: The value of `--update`.

        Raises:
            InputError: If a relation is unknown, or `top` or `min_score` is out of range.
        """
        if min_score is not None and not 0 <= min_score <= 1:
            raise InputError(f"--min-score must be from 0 to 1, not {min_score}.")
        options = zip(("relations", *LIST_OPTIONS), (names or None, top, min_score, novel_only, diverse), strict=True)
        explicit_options = frozenset(name for name, value in options if value is not None)
        top = DEFAULT_TOP if top is None else check_top(top)
        return cls(select_relations(names), top, min_score, bool(novel_only), bool(diverse), update, explicit_options)


def check_top(top: int) -> int:
    """Return `top` if it is a valid list length.

    Raises:
        InputError: If `top` is not from 1 to `MAX_TOP`.
    """
    if not 1 <= top <= MAX_TOP:
        raise InputError(f"--top must be from 1 to {MAX_TOP:,}, not {top}.")
    return top
