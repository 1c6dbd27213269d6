"""Tests of `paper.json`."""

import pytest

from pkgraph.evaluation.paper.results import RESULTS_FILE_NAME, read_paper_results, write_paper_results
from pkgraph.home import Home

pytestmark = pytest.mark.quick

# The layout that release 0.1.0 writes. Its rows have no "note", and a correlation has no "error".
RELEASED_DOCUMENT = """{"format": 1, "key": "digest", "shop": "shop-id",
    "about": {"load": 2, "seed": 7, "products": 240, "left_out": {"search_new": "reason"}, "date": "2027-01-04"},
    "runs": {
        "hole / with PRG / graph / raw": {"learning_rate": 0.1, "rows": [{"part": "scores", "model": "hole",
            "variant": "with PRG", "task": "complement", "metric": "hit", "value": 0.25, "error": 0, "questions": 50}]},
        "pkg /  / sessions": {"learning_rate": 0.04, "rows": [{"part": "scores", "model": "pkg",
            "variant": "", "task": "complement", "metric": "hit", "value": 0.5, "error": 0.1, "questions": 50}]},
        "pkg / task correlations / sessions": {"learning_rate": 0.04, "rows": [{"part": "correlations", "model": "pkg",
            "variant": "training search", "task": "is_a", "metric": "correlation", "value": 0.2, "questions": 20}]}}}"""


@pytest.fixture
def home(tmp_path, write_file):
    home = Home(tmp_path)
    home.update_settings(shop_id="shop-id")
    write_file(RESULTS_FILE_NAME, RELEASED_DOCUMENT)
    return home


def test_read_paper_results_parses_released_metadata(home):
    results = read_paper_results(home)
    assert (results.fingerprint, results.load_number, results.seed, results.product_count) == ("digest", 2, 7, 240)
    assert results.skipped_tasks == {"search_new": "reason"}


def test_rows_include_margin_over_best_baseline(home):
    margin = read_paper_results(home).rows[-1]
    assert (margin.part, margin.model, margin.value, margin.note) == ("margins", "pkg", 2, "hole (with PRG)")


def test_paper_results_round_trip(home):
    results = read_paper_results(home)
    write_paper_results(home, results)
    assert read_paper_results(home) == results


@pytest.mark.parametrize(
    "content", [RELEASED_DOCUMENT.replace("shop-id", "other-id"), "{"], ids=["other_shop", "invalid_json"]
)
def test_read_paper_results_ignores_unusable_file(home, write_file, content):
    write_file(RESULTS_FILE_NAME, content)
    assert read_paper_results(home) is None
