"""Tests of `evaluate --paper` on a shop: resuming, invalidation, and the rendered results."""

from dataclasses import dataclass
from xml.etree import ElementTree

import pandas as pd
import pytest

from pkgraph.errors import InputError
from pkgraph.evaluation.paper.results import read_paper_results
from pkgraph.pipeline.evaluation import paper
from pkgraph.reports.paper_section import render_paper_section
from tests.support.shops import build_orders, generate_planted_shop

MODEL_NAMES = ["distmult", "prod2vec", "pkg"]
SMALL_BUDGET = {"max_examples": 6000, "dimensions": 16}


@dataclass(frozen=True)
class ResumedEvaluation:
    section_before: str
    experiment_keys: list
    scores: pd.DataFrame
    section: ElementTree.Element
    repeated_command: object


def record_experiments(monkeypatch, interrupted_call=None):
    """Return a list that receives the key of every started experiment."""
    keys = []
    run_experiment = paper.run_experiment

    def run_and_record(experiment, *arguments):
        keys.append(experiment.key)
        if len(keys) == interrupted_call:
            raise KeyboardInterrupt
        return run_experiment(experiment, *arguments)

    monkeypatch.setattr(paper, "run_experiment", run_and_record)
    return keys


@pytest.fixture(scope="module")
def evaluation(module_shop, cli):
    """An evaluation that is interrupted in its second experiment, resumed, and repeated from the command line."""
    module_shop.load(*generate_planted_shop().tables)
    section_before = render_paper_section(read_paper_results(module_shop.home))
    with pytest.MonkeyPatch.context() as monkeypatch:
        keys = record_experiments(monkeypatch, interrupted_call=2)
        with pytest.raises(KeyboardInterrupt):
            module_shop.evaluate_paper(MODEL_NAMES, settings=SMALL_BUDGET)
        scores = module_shop.evaluate_paper(MODEL_NAMES, settings=SMALL_BUDGET)
    section = ElementTree.fromstring(render_paper_section(read_paper_results(module_shop.home)))
    setting_options = [f"--set={key}={value}" for key, value in SMALL_BUDGET.items()]
    repeated_command = cli("evaluate", "--paper", *setting_options, *(f"--model={name}" for name in MODEL_NAMES))
    return ResumedEvaluation(section_before, keys, scores, section, repeated_command)


@pytest.fixture(scope="module")
def complement_hits(evaluation):
    rows = evaluation.scores.query("task == 'complement' and metric == 'hit'")
    return rows.set_index(["part", "model", "variant"])["value"].sort_index()


@pytest.mark.parametrize("options", [{"models": "x"}, {"settings": {"pooling": "mean"}}, {"device": "tpu"}])
def test_evaluate_paper_validates_options_before_reading_data(module_shop, options):
    with pytest.raises(InputError):
        module_shop.evaluate_paper(**options)


def test_resumed_evaluation_repeats_only_interrupted_experiment(evaluation):
    keys = evaluation.experiment_keys
    assert keys.count(keys[0]) == 1
    assert keys.count(keys[1]) == 2


@pytest.mark.usefixtures("evaluation")
def test_evaluate_paper_saves_no_model(module_shop):
    assert not module_shop.home.model_path.exists()


def test_margin_is_ratio_to_best_baseline(complement_hits):
    expected_margin = complement_hits["scores", "pkg", ""] / complement_hits["scores", "distmult"].max()
    assert complement_hits["margins", "pkg", ""] == pytest.approx(expected_margin)


def test_analysis_includes_every_ablation(complement_hits):
    expected_variants = {"uniform", "single task", "mean pooling", "ids alone", "with pair decoder", "as published"}
    assert set(complement_hits["analysis", "pkg"].index) == expected_variants


def test_next_item_analysis_includes_decoder_ablations(evaluation):
    variants = set(evaluation.scores.query("task == 'next_item' and part == 'analysis'")["variant"])
    assert variants >= {"no customer", "no basket decoder", "as published"}


def test_task_correlations_are_bounded(evaluation):
    assert evaluation.scores.query("part == 'correlations'")["value"].abs().max() <= 1


def test_report_section_is_empty_without_results(evaluation):
    assert evaluation.section_before == ""


def test_report_section_contains_analysis_figures(evaluation):
    labels = [figure.get("aria-label") for figure in evaluation.section.iter("svg")]
    assert labels == ["Task correlations", "Training schedules", "Ablations"]


def test_report_section_lists_skipped_tasks(evaluation):
    assert "Left out search_new" in "".join(evaluation.section.itertext())


def test_repeated_command_runs_no_experiment(evaluation):
    assert "0 runs to do" in evaluation.repeated_command.stderr


@pytest.mark.parametrize("text", ["Table 4", "Table 5", "distmult (no PRG)", "1.86", "unmeasured"])
def test_command_prints_result_tables(evaluation, text):
    assert text in evaluation.repeated_command.stdout


@pytest.mark.parametrize(
    ("options", "new_tables"),
    [
        ({"seed": 1}, []),
        ({"settings": SMALL_BUDGET | {"epochs": 1}}, []),
        ({}, [build_orders(["00-0", "05-0"], first=10**6)]),
    ],
    ids=["seed", "settings", "data"],
)
@pytest.mark.usefixtures("evaluation")
def test_changed_input_invalidates_stored_results(module_shop, monkeypatch, options, new_tables):
    module_shop.evaluate_paper("prod2vec", settings=SMALL_BUDGET)
    if new_tables:
        module_shop.load(*new_tables)
    keys = record_experiments(monkeypatch)
    module_shop.evaluate_paper("prod2vec", **{"settings": SMALL_BUDGET} | options)
    assert len(keys) == 1
    assert {row.model for row in read_paper_results(module_shop.home).rows} == {"prod2vec"}
