"""The lists of a shop with few or no orders, which rest on product types."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkgraph.data import request_batch, sparse
from pkgraph.features.candidates import rank_within_groups
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.features.type_relations import NO_LINK
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.knowledge.type_graph import UNTYPED
from tests.support.predictions import DEFAULT_MIN_SCORE, build_requests
from tests.support.shops import build_catalog, build_orders

CATALOG = pd.DataFrame(
    [
        ("tent", "Ridge 2 tent", "Alpine", 300),
        ("tent2", "Valley 3 tent", "Moor", 280),
        ("pegs", "Steel tent pegs", "Alpine", 9),
        ("pegs2", "Plastic tent pegs", "Moor", 5),
        ("footprint", "Ridge 2 tent footprint", "Alpine", 40),
        ("bag", "Down sleeping bag", "Moor", 150),
        ("tire", "Road bike tire 700x25c", "Velo", 40),
        ("tube700", "Inner tube 700x23-28c", "Tubo", 7),
        ("tube26", 'Inner tube 26"', "Velo", 7),
        ("phone", "Orbix 12 smartphone", "Orbix", 600),
        ("case12", "Phone case for Orbix 12", "Shell", 20),
        ("case9", "Phone case for Orbix 9", "Shell", 20),
        ("men", "Men's Swift running shoes", "Halden", 90),
        ("men2", "Men's Pacer running shoes", "Halden", 95),
        ("women", "Women's Swift running shoes", "Halden", 90),
        *(
            (f"mug{index}", f"Harbour mug - {color}", "Kiln", 12)
            for index, color in enumerate(["Red", "Blue", "Green", "Pink"])
        ),
        ("soap", "Meadow foaming hand soap", "Meadow", 5),
        ("refill", "Meadow foaming hand soap refill", "Meadow", 7),
    ],
    columns=["product_id", "title", "brand", "price"],
)


def predict_reasons(extractor, source, relation="complement"):
    """Return the reason of each target that is published for `source` by default, best first."""
    requests = replace(build_requests(extractor.dataset, relation, [source]), omits_insignificant=True)
    lists = extractor.predict_top_k(requests, 10).query(f"score >= {DEFAULT_MIN_SCORE}")
    return dict(zip(extractor.dataset.get_ids("product")[lists["target"]], lists["model_reason"], strict=True))


def create_extractor(*tables):
    return FeatureExtractor(build_dataset_from_inputs(*tables))


@pytest.fixture(scope="module")
def extractor():
    return create_extractor(CATALOG)


def test_complements_start_with_three_linked_types(extractor):
    assert set(list(predict_reasons(extractor, "tent"))[:3]) == {"pegs", "footprint", "bag"}


def test_complement_reason_names_link_and_shared_brand(extractor):
    link_reason, agreement = predict_reasons(extractor, "tent")["pegs"].split("; ")
    assert "peg" in link_reason
    assert agreement == "both are Alpine"


@pytest.mark.parametrize(("source", "fitting", "other"), [("tire", "tube700", "tube26"), ("phone", "case12", "case9")])
def test_complements_fit_source(extractor, source, fitting, other):
    assert set(predict_reasons(extractor, source)) & {fitting, other} == {fitting}


@pytest.mark.parametrize(("source", "expected"), [("tent", ["tent2"]), ("men", ["men2"]), ("soap", [])])
def test_substitutes_omit_add_ons_and_other_wearers(extractor, source, expected):
    assert list(predict_reasons(extractor, source, "substitute")) == expected


def test_add_on_that_names_no_model_fits_any_device():
    extractor = create_extractor(build_catalog("A", "B", title=["Orbix 12 smartphone", "Clear phone case"]))
    assert list(predict_reasons(extractor, "A")) == ["B"]


def test_linked_pair_is_published_despite_price_and_unlike_title():
    catalog = build_catalog("A", "B", title=["Carré rouge plant pot", "Houseplant Zamioculcas"], price=[10, 90])
    assert list(predict_reasons(create_extractor(catalog), "A")) == ["B"]


def test_short_list_is_filled_from_related_types_that_fit():
    titles = ["Bicycle tire 700x25c", "Inner tube 700x23-28c", 'Inner tube 26"', "Dog leash"]
    dataset = build_dataset_from_inputs(build_catalog("A", "B", "C", "D", title=titles, price=20))
    extractor = FeatureExtractor(dataset)
    types = extractor.similarity.types
    types.link_rows[types.codes[1], types.codes[0]] = NO_LINK  # only the link from the tire remains
    types.strengths[types.codes[1], types.codes[0]] = 0
    assert predict_reasons(extractor, "B") == {"A": "their types go together"}
    assert predict_reasons(extractor, "C") == {}


def test_untyped_product_inherits_links_of_its_neighbors():
    titles = ["Ridge Alpine tent", "Ridge Alpine dome tent", "Ridge Alpine Xqzv", "Steel tent pegs", "Dog leash"]
    dataset = build_dataset_from_inputs(build_catalog("A", "B", "C", "P", "D", title=titles))
    assert dataset.knowledge.product_types["type_index"][2] == UNTYPED
    assert predict_reasons(FeatureExtractor(dataset), "C") == {"P": "goes with similar products"}


def test_other_wearer_is_listed_only_where_shop_links_one():
    titles = [
        f"{name} eau de toilette for {wearer}" for wearer in ("men", "women") for name in ("Azur", "Bois", "Cuir")
    ]
    links = pd.DataFrame({"source_id": list("AADB"), "target_id": list("BDEC"), "relation": "complement"})
    extractor = create_extractor(build_catalog(*"ABCDEF", title=titles, category="Fragrance"), links)
    assert "E" in predict_reasons(extractor, "A")
    assert set(predict_reasons(extractor, "B")) <= {"A", "C"}


def test_lookalike_that_only_its_category_types_apart_is_no_complement():
    titles = [f"Gold Standard 100% whey {flavor} 2LB" for flavor in ("C&C", "mocha cap", "del straw")]
    dataset = build_dataset_from_inputs(
        build_catalog("A", "B", "C", title=titles, category="Supplements > Amino Acids")
    )
    assert dataset.knowledge.product_types["type_index"].nunique() > 1
    assert predict_reasons(FeatureExtractor(dataset), "B") == {}


def test_translation_gets_type_of_its_original():
    catalog = build_catalog("A", "B", title=["Glass teapot", "Dzbanek"], language=["en", "pl"], translation_group="g")
    assert create_extractor(catalog).similarity.types.get_type_names(np.arange(2)).tolist() == ["teapot"] * 2


def test_refill_is_complement(extractor):
    assert "refill" in predict_reasons(extractor, "soap")


def test_basket_gets_linked_types_without_orders(extractor):
    ids = extractor.dataset.get_ids("product")
    baskets = sparse.encode_one_hot(ids.get_indexer(["tire"]), len(ids))
    requests = request_batch.build_basket_requests(extractor.dataset, baskets, np.array([-1]))
    assert ids[extractor.predict_top_k(requests, 1)["target"]].tolist() == ["tube700"]


def test_orders_outweigh_types():
    extractor = create_extractor(
        CATALOG, build_orders(*[["tent", "mug0"]] * 40), build_orders(*[["phone"]] * 400, first=100)
    )
    assert next(iter(predict_reasons(extractor, "tent"))) == "mug0"


@pytest.mark.parametrize(("order_size", "expected_count"), [(2, 0), (4, 2)])
def test_family_is_complement_only_if_collected(order_size, expected_count):
    orders = build_orders(*[[f"mug{index}" for index in range(order_size)]] * 15, *[["phone"]] * 100)
    targets = predict_reasons(create_extractor(CATALOG, orders), "mug0")
    assert sum(target.startswith("mug") for target in targets) == expected_count


def test_products_with_catalog_wide_title_get_complements():
    ids = [f"S{index}" for index in range(20)]
    orders = build_orders(*[["S0", "S1"]] * 20, *[[key] for key in ids] * 8)
    extractor = create_extractor(build_catalog(*ids, title="Vase"), orders)
    assert list(predict_reasons(extractor, "S0")) == ["S1"]
    assert predict_reasons(extractor, "S5") == {}


def test_product_out_of_season_ranks_below_current_one():
    winter = build_orders(*["AB"] * 30, *["X"] * 60, timestamp="2026-01-10")
    summer = build_orders(*["AC"] * 15, *["X"] * 200, first=500, timestamp="2026-06-10")
    assert list(predict_reasons(create_extractor(winter, summer), "A")) == ["C", "B"]


@pytest.mark.quick
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-2, 1), st.integers(0, 5))))
def test_rank_within_groups_equals_pandas(rows):
    frame = pd.DataFrame(rows, columns=["first", "second", "score"], dtype="int64")
    expected = frame.groupby(["first", "second"])["score"].rank(method="first", ascending=False) - 1
    assert (
        rank_within_groups(*(frame[name].to_numpy() for name in ("score", "first", "second"))).tolist()
        == expected.tolist()
    )


@pytest.mark.parametrize(("query", "has_results"), [("road bike tire", True), ("bike helmet", False)])
def test_search_for_unsold_type_ignores_modifier_matches(extractor, query, has_results):
    requests = request_batch.build_search_requests(extractor.dataset, [query])
    assert extractor.predict_top_k(requests, 1).empty != has_results
