"""The hyperparameters of JOIE."""

from dataclasses import Field, dataclass, fields
from typing import Any, Literal, get_args, get_origin

from pkgraph.errors import InputError

_PROBABILITY_FIELDS = ("id_dropout", "dropout")


@dataclass(frozen=True)
class Options:
    """The hyperparameters of JOIE. The papers' configuration is `loss="margin", add_relations=False`.

    Attributes:
        scorer: The triple scoring function of every view.
        cross: The cross-view loss between entities and concepts.
        hierarchy: The hierarchy loss. "triples" treats is-a as an ordinary relation.
        weights: The weighting scheme of an entity's links to concepts.
        loss: Sampled softmax, or the papers' hinge loss on unit vectors.
        predict: Whether the negatives of an instance triple replace its tail or its relation.
        add_relations: Whether an entity's embedding includes one vector for each of its relations.
        add_concepts: Whether an entity's embedding includes the embeddings of its concepts.
        dimensions: The embedding size.
        epochs: The number of epochs.
        batch_size: The batch size of the loss term with the most examples.
        negatives: The number of negatives that a batch shares.
        learning_rate: The Adagrad learning rate.
        margin: The margin of the hinge losses.
        penalty: The weight of the N3 regularizer, with the softmax loss.
        id_dropout: The probability of dropping an entity's id embedding, if it has features or concepts.
        dropout: The dropout probability of each embedding component.
        ontology_weight: The weight of the ontology's triple loss.
        hierarchy_weight: The weight of the hierarchy loss.
        cross_weight: The weight of the cross-view loss.

    Raises:
        InputError: A value has the wrong type or is out of range.
    """

    scorer: Literal["transe", "distmult", "hole"] = "transe"
    cross: Literal["transformation", "grouping", "none"] = "transformation"
    hierarchy: Literal["map", "near", "triples"] = "map"
    weights: Literal["equal", "level", "degree"] = "equal"
    loss: Literal["softmax", "margin"] = "softmax"
    predict: Literal["entities", "relations"] = "entities"
    add_relations: bool = True
    add_concepts: bool = False
    dimensions: int = 100
    epochs: int = 20
    batch_size: int = 1024
    negatives: int = 512
    learning_rate: float = 0.1
    margin: float = 0.5
    penalty: float = 0.0
    id_dropout: float = 0.1
    dropout: float = 0.0
    ontology_weight: float = 1.0
    hierarchy_weight: float = 1.0
    cross_weight: float = 1.0

    def __post_init__(self) -> None:
        for field in fields(self):
            _check_value(field, getattr(self, field.name))


def _check_value(field: Field[Any], value: object) -> None:
    if get_origin(field.type) is Literal:
        is_valid = value in get_args(field.type)
        requirement = f"one of {', '.join(get_args(field.type))}"
    elif field.type is int:
        is_valid = isinstance(value, int) and value > 0
        requirement = "an integer above 0"
    elif field.name in _PROBABILITY_FIELDS:
        is_valid = isinstance(value, int | float) and 0 <= value <= 1
        requirement = "a number from 0 to 1"
    elif field.type is float:
        is_valid = isinstance(value, int | float) and value >= 0
        requirement = "a non-negative number"
    else:
        return
    if not is_valid:
        raise InputError(f"{field.name} must be {requirement}, not {value!r}.")
