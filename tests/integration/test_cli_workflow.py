"""From files to scored edges on the planted shop, through the commands and the Python API."""

import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pkgraph import Shop, cypher
from pkgraph.errors import InputError, StateError, TrainingError
from pkgraph.models.checkpoint import read_checkpoint, write_checkpoint
from pkgraph.relations import RELATIONS
from tests.support.shops import build_catalog, compute_precision, generate_planted_shop, read_edges

PLANTED = generate_planted_shop()
TITLES = PLANTED.products.set_index("product_id")["title"]


@pytest.fixture(scope="module")
def training_log(module_shop, tmp_path_factory, cli):
    """Load the planted shop from files, delete them, train the PKG model, and return the command's notes."""
    directory = tmp_path_factory.mktemp("files")
    PLANTED.products.to_csv(directory / "products.csv", index=False)
    PLANTED.events.to_parquet(directory / "events.parquet")
    PLANTED.links.to_json(directory / "links.jsonl.gz", orient="records", lines=True)
    cli("load", *directory.iterdir())
    shutil.rmtree(directory)
    with pytest.raises(StateError, match="pkgraph train"):
        module_shop.complete()
    return cli("train", "--model", "pkg").stderr


@pytest.fixture(scope="module")
def novel_lists(module_shop, training_log):
    module_shop.complete(novel_only=True)
    return module_shop.export()


@pytest.fixture(scope="module")
def shop(module_shop, novel_lists):
    """The trained shop with default lists. A test that publishes other lists restores this run."""
    module_shop.complete()
    return module_shop


def test_train_command_logs_progress_without_warnings(training_log):
    assert all(text in training_log for text in ("loss", "validation MRR", "left"))
    assert "Warning" not in training_log


def test_novel_only_publishes_only_novel_pairs(novel_lists):
    assert novel_lists["novel"].all()


# A random list has a precision of at most 4%, and of 1% for substitutes.
@pytest.mark.parametrize(
    ("relation", "min_precision"), [("describe", 0.6), ("search", 0.6), ("is_a", 0.6), ("substitute", 0.35)]
)
def test_novel_lists_recover_withheld_links(novel_lists, relation, min_precision):
    lists = novel_lists[novel_lists["relation"] == relation]
    assert compute_precision(lists, PLANTED.truth[relation]) > min_precision


@pytest.mark.parametrize("relation", ["complement", "co_view"])
def test_session_lists_recover_planted_groups_also_for_new_products(shop, relation):
    lists, truth = shop.export(relation), PLANTED.truth[relation]
    new_product_truth = {source: targets for source, targets in truth.items() if source.endswith("-9")}
    assert compute_precision(lists, truth) > 0.6
    assert compute_precision(lists, new_product_truth) > 0.6


@pytest.mark.parametrize("relation", RELATIONS.values(), ids=RELATIONS)
def test_inferred_edges_have_documented_properties(shop, relation):
    start, end = ("b", "a") if relation.is_reversed else ("a", "b")
    rows = shop.query(f"""
        MATCH ({start})-[r:{relation.inferred_type}]->({end})
        RETURN toLower(labels(a)[0]) AS source, toLower(labels(b)[0]) AS target, elementId(a) AS list,
            a = b AS is_self_loop, r.rank AS rank, r.score AS score, r.reason AS reason, r.run AS run,
            r.novel <> EXISTS {{ (a)-[:COMPLEMENT|CO_VIEW|SUBSTITUTE|DESCRIBE|SEARCH|IS_A]-(b) }} AS is_novel_correct
        ORDER BY list, rank
    """)
    assert set(zip(rows["source"], rows["target"], strict=True)) == {(relation.source, relation.target)}
    assert rows["is_novel_correct"].all()
    assert not rows["is_self_loop"].any()
    assert rows["score"].between(0, 1).all()
    assert rows["reason"].str.len().min() > 0
    assert rows["run"].nunique() == 1
    assert (rows["rank"] == rows.groupby("list").cumcount() + 1).all() and rows["rank"].max() == 10
    assert (rows.groupby("list")["score"].diff().dropna() <= 0).all()


def test_reason_of_observed_pair_states_its_support(shop):
    support, reasons = read_edges(shop), read_edges(shop, "INFERRED_COMPLEMENT", "reason")
    observed_pairs = reasons.keys() & support.keys()
    assert observed_pairs
    assert all(reasons[pair].startswith(f"{support[pair]} shopper") for pair in observed_pairs)


def test_complete_replaces_only_named_relation(shop):
    initial_lists = shop.export()
    is_complement = initial_lists["relation"] == "complement"
    min_score = initial_lists[is_complement].groupby("source_id")["score"].max().median()
    shop.complete("complement", top=3, min_score=min_score)
    lists = shop.export()
    shop.restore_run()
    is_retained = ~is_complement | ((initial_lists["rank"] <= 3) & (initial_lists["score"] >= min_score))
    # A product that leaves the first complements returns to the substitutes, so those keep only their scores.
    expected = initial_lists[is_retained].query("relation != 'substitute'").reset_index(drop=True)
    assert lists.query("relation != 'substitute'").reset_index(drop=True).equals(expected)
    substitutes = lists.query("relation == 'substitute'").merge(
        initial_lists, on=["relation", "source_id", "target_id"]
    )
    assert len(substitutes) > 0.9 * (lists["relation"] == "substitute").sum()
    assert substitutes["score_x"].equals(substitutes["score_y"])


def test_export_during_publication_returns_complete_lists(shop):
    def read_list_lengths():
        lengths = set()
        with Shop(shop.home.path) as reader:
            while not writer.done():
                lengths.update(reader.export("complement").groupby("source_id").size().reindex(TITLES.index))
        return lengths

    with ThreadPoolExecutor(3) as pool:
        writer = pool.submit(lambda: [shop.complete("complement", top=top) for top in (30, 10, 30, 10)])
        readers = [pool.submit(read_list_lengths) for _ in range(2)]
    assert len(writer.result()) == 4
    assert readers[0].result() | readers[1].result() == {10, 30}


def test_complete_product_prints_json_without_importing_torch_or_duckdb(shop, cli):
    result = cli("complete", "00-4", "--format", "json", python=["-X", "importtime"])
    assert not any(f" {module}\n" in result.stderr for module in ("torch", "duckdb"))
    assert json.loads(result.stdout) == shop.export().query("source_id == '00-4'").to_dict("records")


def test_complete_product_prints_target_titles(shop, cli):
    assert shop.export("complement", top=1).set_index("source_id")["target"]["00-4"] in cli("complete", "00-4").stdout


def test_unknown_product_error_lists_near_matches(shop, cli):
    assert "00-4" in cli("complete", "00-4x", code=2).stderr.partition("Near matches")[2]
    with pytest.raises(InputError, match=r"Near matches:\n  02-"):
        shop.lists("nnounc")


def test_unique_title_selects_product_in_any_letter_case(shop):
    unique_titles = TITLES.drop_duplicates(keep=False)
    assert set(shop.lists(unique_titles.iloc[0].upper())["source_id"]) == {unique_titles.index[0]}


def test_ambiguous_title_is_rejected(shop):
    with pytest.raises(InputError, match="by id"):
        shop.lists(TITLES[TITLES.duplicated()].iloc[0])


def test_export_command_filters_relation_and_length(shop, cli):
    rows = pd.read_csv(io.StringIO(cli("export", "--relation", "is_a", "--top", 2, "--format", "csv").stdout))
    assert len(rows) == 2 * len(TITLES)
    assert rows["target_id"].str.startswith("Shop > ").all()


def test_status_command_reports_counts_and_model(shop, cli):
    status = {row["item"]: row["value"] for row in json.loads(cli("status", "--format", "json").stdout)}
    assert status["products"] == len(TITLES)
    assert status["INFERRED_IS_A edges"] == len(shop.export("is_a"))
    assert status["model"].startswith("pkg")


@pytest.mark.parametrize("name", ["complements", "substitutes", "bought-together", "find", "uncategorised"])
def test_shipped_query_honours_top_parameter(shop, name):
    values = {"product": "00-4", "text": "NOUNA", "top": "3"}
    parameters = {key: values[key] for key in cypher.load_named_queries()[name].parameters if key in values}
    assert len(shop.query(name, parameters)) == 3


def test_query_command_distinguishes_text_and_json_parameters(shop, cli):
    query = "RETURN $a AS a, $b + 1 AS b, '=1+1' AS c"
    assert (
        cli("query", query, "--param", "a=007", "--param", "b:=1", "--format", "csv").stdout == "a,b,c\n007,2,'=1+1\n"
    )


def test_query_command_strips_escape_sequences(shop, cli):
    assert "\x1b" not in cli("query", "RETURN $a", "--param", "a=\x1b[31m[bold]x").stdout


def test_query_returns_path_as_plain_values(shop):
    path = shop.query("MATCH path = (:Product {id: '00-0'})-[:IS_A]->() RETURN path")["path"][0]
    assert (path[0]["id"], path[1], path[2]["name"]) == ("00-0", {"type": "IS_A", "primary": True}, "Shelf a")


def test_query_writes_only_with_write_option(shop, cli):
    assert "--write" in cli("query", "CREATE (:Note)", code=2).stderr
    assert shop.query("CREATE (n:Note) DELETE n RETURN 1 AS done", write=True)["done"][0] == 1


def test_embeddings_command_writes_file_and_vector_index(shop, cli, tmp_path):
    cli("embeddings", "--out", tmp_path / "vectors.parquet", "--write")
    vectors = pd.read_parquet(tmp_path / "vectors.parquet")
    assert vectors["id"].tolist() == sorted(TITLES.index)
    neighbors = shop.query(
        "CALL db.index.vector.queryNodes('pkgraph_product_embedding', 3, $vector) YIELD node RETURN node.id AS id",
        {"vector": vectors["vector"][0].tolist()},
    )
    assert neighbors["id"].str.startswith("00-").all() and neighbors["id"][0] == "00-0"


def test_word_embeddings_include_search_words(shop):
    assert "slanga" in set(shop.embeddings("word")["id"])


def test_category_embeddings_lie_in_poincare_ball(shop):
    assert np.linalg.norm(np.stack(shop.embeddings("category")["vector"]), axis=1).max() < 1


def test_diverged_training_keeps_saved_model(shop):
    expected = shop.home.model_path.read_bytes()
    with pytest.raises(TrainingError):
        shop.train("pkg", settings={"learning_rate": 1e30})
    assert shop.home.model_path.read_bytes() == expected


def test_non_finite_model_publishes_nothing(shop):
    path, expected = shop.home.model_path, shop.export()
    content, checkpoint = path.read_bytes(), read_checkpoint(path)
    name = next(name for name in checkpoint.arrays if "co_view" in name)
    write_checkpoint(path, replace(checkpoint, arrays=checkpoint.arrays | {name: checkpoint.arrays[name] * np.nan}))
    try:
        with pytest.raises(TrainingError):
            shop.complete(top=3)
    finally:
        path.write_bytes(content)
    assert shop.export().equals(expected)


def test_demo_refuses_home_of_another_shop(shop, cli):
    assert "your own shop" in cli("demo", code=3).stderr


def test_catalog_change_updates_lists_without_retraining(shop):
    """This test changes the shop, so it is the last."""
    sold_out_id, retired_id = shop.lists("00-4", "complement")["target_id"][:2]
    new_product = PLANTED.products.query("product_id == '00-4'").assign(product_id="new")
    shop.load(pd.concat([PLANTED.products.query("product_id != @retired_id"), new_product]), full_catalog=True)
    shop.load(build_catalog(sold_out_id, in_stock="no").drop(columns="title"))
    assert not {sold_out_id, retired_id} & set(shop.export()["target_id"])
    assert sold_out_id not in set(shop.query("complements", {"product": "00-4"})["id"])
    ranks = read_edges(shop, "INFERRED_COMPLEMENT", "rank")
    assert not any(retired_id in pair for pair in ranks)
    assert sorted(rank for (source, _), rank in ranks.items() if source == "00-4") == list(range(1, 11))

    shop.complete()
    assert len(shop.lists(sold_out_id, "complement")) > 0
    assert shop.lists("new", "complement")["target_id"][0] in PLANTED.truth["complement"]["00-4"]
    assert retired_id not in set(shop.export()["source_id"])
