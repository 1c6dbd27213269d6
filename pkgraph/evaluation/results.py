"""The results of `pkgraph evaluate`, and their file `evaluation.json` in the home."""

import json
from dataclasses import asdict, dataclass, fields

from pkgraph.errors import DamageError
from pkgraph.home import Home, read_json, write_private_text

EVALUATION_FILE_NAME = "evaluation.json"
_RECOVERY_ADVICE = "Delete it, or run `pkgraph evaluate` to replace it."


@dataclass(frozen=True)
class ModelScore:
    """The metrics of one model on one task. The field names are output columns, and None is an undefined value.

    Attributes:
        questions: The number of test requests.
        note: A warning if there are too few requests, and otherwise empty.
        baseline: Whether the model is a heuristic baseline. It is stored, but is not an output column.
    """

    task: str
    segment: str
    model: str
    questions: int
    hit: float | None
    hit_error: float | None
    recall: float | None
    recall_error: float | None
    ndcg: float | None
    ndcg_error: float | None
    coverage: float | None
    calibration_error: float | None
    note: str
    baseline: bool


SCORE_COLUMNS = [field.name for field in fields(ModelScore) if field.name != "baseline"]


@dataclass(frozen=True)
class EvaluationRecord:
    """A stored evaluation.

    Attributes:
        created_at: The formatted time of the evaluation.
        load_number: The last load that it included.
        scores: The scores of the segment "all".
    """

    created_at: str
    load_number: int
    scores: list[ModelScore]


def read_evaluation(home: Home) -> EvaluationRecord | None:
    """Read the last evaluation.

    Args:
        home: The shop's home.

    Returns:
        The evaluation, or None if there is none.

    Raises:
        DamageError: The file is not a valid evaluation.
    """
    path = home.path / EVALUATION_FILE_NAME
    document = read_json(path, _RECOVERY_ADVICE)
    if not document:
        return None
    try:
        return EvaluationRecord(document["made"], document["load"], [ModelScore(**row) for row in document["rows"]])
    except (KeyError, TypeError) as error:
        raise DamageError(f"{path} is damaged. {_RECOVERY_ADVICE}") from error


def write_evaluation(home: Home, record: EvaluationRecord) -> None:
    """Replace the stored evaluation.

    Args:
        home: The shop's home.
        record: The evaluation to store.
    """
    rows = [asdict(score) for score in record.scores]
    document = {"made": record.created_at, "load": record.load_number, "rows": rows}
    write_private_text(home.path / EVALUATION_FILE_NAME, json.dumps(document))
