"""The default model on the planted shop: published lists, search, baskets and evaluation.

The tests share one shop. Those that load more data come last.
"""

import io

import pandas as pd
import pytest

from pkgraph.errors import InputError
from tests.support.shops import build_catalog, build_orders, generate_planted_shop

PLANTED_SHOP = generate_planted_shop()


def parse_csv_output(process):
    return pd.read_csv(io.StringIO(process.stdout), dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def training_summary(module_shop):
    baskets = [["20-0", f"{type_index:02}-1"] for type_index in range(12)]
    repeat_orders = build_orders(*baskets, customer_id="Jo@example.com", timestamp="2026-05-01")
    module_shop.load(*PLANTED_SHOP.tables, repeat_orders)
    return module_shop.train()


@pytest.fixture(scope="module")
def shop(module_shop, training_summary):
    module_shop.complete()
    return module_shop


@pytest.fixture(scope="module")
def published_lists(shop):
    return shop.export()


@pytest.fixture(scope="module")
def search_results(shop, cli, tmp_path_factory):
    queries_path = tmp_path_factory.mktemp("search") / "queries.csv"
    queries_path.write_text('Query\n SlangB \n"nounc, red"\n\nzzqx\n')
    return parse_csv_output(cli("search", "--queries", queries_path, "--top", 3, "--format", "csv"))


@pytest.fixture(scope="module")
def baskets_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("recommend") / "baskets.csv"
    path.write_text("session_id,product_id\n007,00-1\n007,unknown\n8,02-1\n9,unknown\n")
    return path


@pytest.fixture(scope="module")
def recommend_process(shop, cli, baskets_path):
    return cli("recommend", "--baskets", baskets_path, "--top", 1, "--format", "csv")


@pytest.fixture(scope="module")
def model_bytes(shop):
    return shop.home.model_path.read_bytes()


@pytest.fixture(scope="module")
def evaluation_output(cli, published_lists, model_bytes):
    """The output of `evaluate`, which runs after the lists and the model are read."""
    return cli("evaluate", "--model", "evidence").stdout


@pytest.fixture(scope="module")
def sold_out_id(shop):
    """The top search result, after a load that marks it out of stock and adds the product "twin"."""
    product_id = shop.search("slangb")["target_id"][0]
    duplicate_product = PLANTED_SHOP.products[4:5].assign(product_id="twin")
    shop.load(build_catalog(product_id, in_stock="no").drop(columns="title"), duplicate_product)
    return product_id


@pytest.fixture(scope="module")
def updated_shop(shop, sold_out_id):
    """The shop after product 06-5 is moved to a wrong category and the lists are scored again."""
    shop.load(pd.DataFrame({"product_id": ["06-5"], "category": PLANTED_SHOP.products["category"][0]}))
    shop.complete(["complement", "is_a"], top=12)
    return shop


def test_training_fits_basket_ranker(training_summary):
    assert training_summary.set_index("relation")["scored_by"]["basket"] == "ranker"


def test_complete_publishes_all_relations(published_lists):
    assert set(published_lists["relation"]) == {"complement", "co_view", "substitute", "describe", "search", "is_a"}


def test_published_scores_are_between_minimum_and_one(published_lists):
    assert published_lists["score"].between(0.01, 1).all()


def test_new_product_reason_names_warm_neighbor(published_lists):
    reasons = published_lists.query("source_id == '04-9' and relation == 'complement'")["reason"]
    assert reasons.str.startswith("new product, like noune").any()


def test_search_command_ranks_planted_type_first(search_results):
    top_types = search_results.groupby("query")["target_id"].first().str[:2]
    assert top_types.to_dict() == {" SlangB ": "01", "nounc, red": "02"}


def test_search_command_limits_results_to_top(search_results):
    assert search_results["rank"].tolist() == ["1", "2", "3"] * 2


def test_recommend_command_ranks_planted_complement_first(recommend_process):
    top_types = parse_csv_output(recommend_process).set_index("session_id")["target_id"].str[:2]
    assert top_types.to_dict() == {"007": "01", "8": "03"}


def test_recommend_command_logs_unknown_products(recommend_process):
    assert "Left out 2 lines" in recommend_process.stderr


def test_recommend_suggests_matches_for_unknown_product(shop):
    with pytest.raises(InputError, match="Near matches"):
        shop.recommend("00-1x")


def test_search_many_rejects_basket_table(shop, baskets_path):
    with pytest.raises(InputError, match="should hold queries"):
        shop.search_many(baskets_path)


def test_evaluate_prints_baselines_errors_and_segments(evaluation_output):
    assert all(word in evaluation_output for word in ("bestsellers", "co-counts", "lift", "evidence", "±", "tail"))


def test_evaluate_leaves_lists_and_model_unchanged(shop, evaluation_output, published_lists, model_bytes):
    assert shop.export().equals(published_lists)
    assert shop.home.model_path.read_bytes() == model_bytes


def test_search_excludes_sold_out_product(shop, sold_out_id):
    assert sold_out_id not in set(shop.search("slangb")["target_id"])


def test_misplaced_query_proposes_original_category(updated_shop):
    proposals = updated_shop.query("misplaced")[["id", "proposed"]].to_numpy().tolist()
    assert proposals == [["06-5", "Shop > Aisle b > Shelf g"]]


def test_product_added_after_training_gets_complements(updated_shop):
    assert updated_shop.export("complement").query("source_id == 'twin'")["target_id"].iloc[0].startswith("01-")


def test_product_added_after_training_appears_as_complement(updated_shop):
    assert updated_shop.export("complement").query("target_id == 'twin'")["source_id"].str.startswith("01-").any()
