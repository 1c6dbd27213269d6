"""Every registered model must recover the relations of the planted shop, where chance precision is about 4%."""

from dataclasses import replace

import pandas as pd
import pytest

from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import lifecycle
from pkgraph.models.registry import MODEL_SPECS, PaperRole, create_training_config
from pkgraph.relations import SESSION_RELATIONS
from tests.support.model_requests import build_requests, predict_lists_by_id
from tests.support.shops import compute_precision, generate_planted_shop

PLANTED_SHOP = generate_planted_shop()
PRODUCT_IDS = list(PLANTED_SHOP.truth["complement"])
COLD_PRODUCT_IDS = [product_id for product_id in PRODUCT_IDS if product_id.endswith("-9")]  # these have no sessions
BASELINE_SETTINGS = {"max_examples": 300_000, "dimensions": 32}
MIN_PRECISION = 0.7
MIN_COLD_TARGET_PRECISION = 0.5
# BPR cannot distinguish a product's complements from its own group, which the same customers buy.
MIN_PRECISION_OVERRIDES = {"bpr": 0.35}
# A symmetric relation translates by zero, so TransE cannot distinguish complements from co-views.
TRANSE_MODELS = ("transe", "joie")
RELATION_OVERRIDES = {
    "p-companion": ["complement", "substitute"],
    "joie": ["complement", "co_view", "is_a", "substitute"],
}


def is_recommender(model_name):
    return MODEL_SPECS[model_name].paper_role is PaperRole.RECOMMENDER_BASELINE


def is_kge_model(model_name):
    return MODEL_SPECS[model_name].paper_role is PaperRole.KGE_BASELINE


def get_group(product_id):
    return product_id.split("-")[0]


def get_tested_relations(model_name):
    if is_recommender(model_name):
        return SESSION_RELATIONS
    return RELATION_OVERRIDES.get(model_name, ["complement", "co_view", "describe", "is_a", "substitute"])


def get_expected_targets(model_name, relation):
    truth = PLANTED_SHOP.truth
    if relation == "substitute":
        return {
            source: {target for target in PRODUCT_IDS if get_group(target) == get_group(source)}
            for source in PRODUCT_IDS
        }
    if relation in SESSION_RELATIONS and model_name in TRANSE_MODELS:
        return {source: truth["complement"][source] | truth["co_view"][source] for source in PRODUCT_IDS}
    return truth[relation]


def filter_own_group(model_name, lists):
    """Remove each source's own group for models of the relation graph, whose random walk reaches it in two steps."""
    if not is_kge_model(model_name) and model_name != "joie":
        return lists
    lists = lists[lists["source_id"].map(get_group) != lists["target_id"].map(get_group)]
    return lists.assign(rank=lists.groupby("source_id").cumcount() + 1)


def rank_cold_targets(model, dataset):
    """Return each product's complement list when only the products without sessions are eligible."""
    product_ids = dataset.get_ids("product")
    requests = replace(
        build_requests(dataset, "complement", PRODUCT_IDS), target_mask=product_ids.isin(COLD_PRODUCT_IDS)
    )
    predictions = model.predict_top_k(requests, 2)
    lists = pd.DataFrame(
        {"source_id": pd.Index(PRODUCT_IDS)[predictions["row"]], "target_id": product_ids[predictions["target"]]}
    )
    return lists.assign(rank=lists.groupby("source_id").cumcount() + 1)


@pytest.fixture(scope="module")
def dataset():
    return build_dataset_from_inputs(*PLANTED_SHOP.tables)


@pytest.fixture(scope="module")
def get_model(dataset):
    """A function that returns the trained model of a name, and trains each model only once."""
    models = {}

    def get_cached_model(model_name):
        if model_name not in models:
            settings = BASELINE_SETTINGS if is_kge_model(model_name) or is_recommender(model_name) else {}
            checkpoint = lifecycle.fit_model(dataset, create_training_config(model_name, 0, settings), "cpu")
            models[model_name] = lifecycle.load_model(checkpoint, dataset, "cpu")
        return models[model_name]

    return get_cached_model


@pytest.mark.parametrize("model_name", MODEL_SPECS)
def test_model_recovers_planted_relations(dataset, get_model, model_name):
    precisions = {}
    for relation in get_tested_relations(model_name):
        expected_targets = get_expected_targets(model_name, relation)
        lists = predict_lists_by_id(get_model(model_name), dataset, relation, list(expected_targets))
        if relation in SESSION_RELATIONS:
            lists = filter_own_group(model_name, lists)
        precisions[relation] = compute_precision(lists, expected_targets)
    assert min(precisions.values()) > MIN_PRECISION_OVERRIDES.get(model_name, MIN_PRECISION), precisions


@pytest.mark.parametrize("model_name", MODEL_SPECS)
def test_scores_are_in_unit_interval(dataset, get_model, model_name):
    scores = predict_lists_by_id(get_model(model_name), dataset, "complement", PRODUCT_IDS, k=30)["score"]
    assert 0 <= scores.min() <= scores.max(skipna=False) <= 1


@pytest.mark.parametrize("model_name", ["auto", "evidence", "pkg", "p-companion"])
def test_cold_source_gets_planted_complements(dataset, get_model, model_name):
    expected_targets = {source: PLANTED_SHOP.truth["complement"][source] for source in COLD_PRODUCT_IDS}
    lists = predict_lists_by_id(get_model(model_name), dataset, "complement", COLD_PRODUCT_IDS)
    assert compute_precision(lists, expected_targets) > MIN_PRECISION


@pytest.mark.parametrize(("model_name", "k"), [("auto", 10), ("evidence", 10), ("joie", 10), ("p-companion", 30)])
def test_cold_product_appears_in_complement_lists(dataset, get_model, model_name, k):
    lists = predict_lists_by_id(get_model(model_name), dataset, "complement", PRODUCT_IDS, k)
    assert lists["target_id"].isin(COLD_PRODUCT_IDS).any()


@pytest.mark.parametrize("model_name", [name for name in MODEL_SPECS if not is_recommender(name)])
def test_planted_complement_ranks_first_among_cold_targets(dataset, get_model, model_name):
    lists = filter_own_group(model_name, rank_cold_targets(get_model(model_name), dataset))
    assert compute_precision(lists, get_expected_targets(model_name, "complement")) > MIN_COLD_TARGET_PRECISION


@pytest.mark.parametrize("model_name", [name for name in MODEL_SPECS if is_recommender(name)])
def test_recommender_excludes_cold_targets(dataset, get_model, model_name):
    assert rank_cold_targets(get_model(model_name), dataset).empty
