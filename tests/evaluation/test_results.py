"""Tests of `evaluation.json`."""

import json

import pytest

from pkgraph.errors import DamageError
from pkgraph.evaluation.results import EVALUATION_FILE_NAME, read_evaluation, write_evaluation
from pkgraph.home import Home

pytestmark = pytest.mark.quick

# The layout that release 0.1.0 writes.
RELEASED_DOCUMENT = """{"made": "2027-01-04 13:36 UTC", "load": 3, "rows": [{
    "task": "basket", "segment": "all", "model": "lift", "questions": 40, "hit": 0.5, "hit_error": 0.1, "recall": 0.4,
    "recall_error": 0.1, "ndcg": 0.3, "ndcg_error": 0.1, "coverage": 0.9, "calibration_error": null, "note": "",
    "baseline": true}]}"""


def test_released_evaluation_round_trips(write_file, tmp_path):
    path = write_file(EVALUATION_FILE_NAME, RELEASED_DOCUMENT)
    record = read_evaluation(Home(tmp_path))
    path.unlink()
    write_evaluation(Home(tmp_path), record)
    assert json.loads(path.read_text()) == json.loads(RELEASED_DOCUMENT)


def test_read_evaluation_returns_none_without_file(tmp_path):
    assert read_evaluation(Home(tmp_path)) is None


@pytest.mark.parametrize("content", ["{", '{"made": ""}', '{"made": "", "load": 1, "rows": [{"task": "basket"}]}'])
def test_read_evaluation_rejects_damaged_file(write_file, tmp_path, content):
    write_file(EVALUATION_FILE_NAME, content)
    with pytest.raises(DamageError, match="pkgraph evaluate"):
        read_evaluation(Home(tmp_path))
