"""Search results from text matches, product types, meaning and clicks."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from pkgraph.data.request_batch import build_search_requests
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.knowledge import encoder
from pkgraph.models.checkpoint import Checkpoint, ModelMetadata
from pkgraph.pipeline.serving.array_codec import decode_record, encode_record
from pkgraph.pipeline.serving.model_arrays import ModelArrays, export_model_arrays, restore_model
from tests.support.predictions import predict_lists
from tests.support.shops import build_catalog, build_links, build_orders

pytestmark = pytest.mark.quick

PRODUCTS = {
    "drill": {"title": "Cordless drill", "price": 90, "sku": "DR-1800.B"},
    "bits": {"title": "Drill bits", "price": 9, "sku": "DR-1800.B2"},
    "heater": {"title": "Water heater", "price": 300},
    "hose": {"title": "Garden hose", "price": 25, "tags": "irrigation"},
    "bench": {"title": "Bench", "price": 400},
    "creme": {"title": "Crème brûlée torch", "price": 20},
    "muesli": {"title": "Früchte Müsli", "price": 4},
    "knife": {"title": "Bread knife", "price": 30},
    "bookcase": {"title": "Oak bookcase", "price": 200},
    "book": {"title": "Cook book", "price": 15},
    "pencils": {"title": "Pencil case", "price": 5},
    "tab": {"title": "Vexa Tab 8 64GB Storm Grey", "price": 350},
    "tab-plus": {"title": "Vexa Tab 8+ 64GB Storm Grey", "price": 450},
    "tab-folio": {"title": "Vexa Tab 8 Folio", "price": 25},
    "kayak": {"title": "Riverline Explorer Touring Kayak", "price": 700},
    "kayak-seat": {"title": "Seat for Kayak"},
    "kayak-wax": {"title": "Kayak Wax", "price": 8},
    "mat": {"title": "Natural Cork Yoga Mat 6 mm", "price": 40},
    "mat-cover": {"title": "Yoga Mat Cover Cotton", "price": 30},
    "oil-small": {"title": "Olive oil 0,75 l", "price": 9},
    "oil-large": {"title": "Olive oil 5 L", "price": 45},
    "towel": {"title": "Teal towel", "price": 12},
    "noodles": {"title": "红烧牛肉面", "price": 2},
    "bananas": {"title": "バナナチップス", "price": 3},
    "aria": {"title": "Aria", "price": 60, "category": "Lighting > Chandeliers"},
    "sweater": {"title": "Lambswool sweater", "price": 80},
    "sweater-teal": {
        "parent_id": "sweater",
        "options": "Color: Teal / Trim: Ochre",
        "sku": "KN7741-TEAL-M",
        "price": 80,
    },
}
EXPECTED_PRODUCTS = {
    "cordles dril": "drill",
    "cordl": "drill",
    "drill": "drill",
    "drill bit": "bits",
    "waterheater": "heater",
    "book case": "bookcase",
    "GARDEN HOSES": "hose",
    "knives": "knife",
    "creme brulee": "creme",
    "fruechte muesli": "muesli",
    "vexa tab 8": "tab",
    "vexa tab 8+": "tab-plus",
    "tab 8 folio": "tab-folio",
    "kayak": "kayak",
    "kayak seat": "kayak-seat",
    "yoga mat": "mat",
    "mat cover": "mat-cover",
    "olive oil 750ml": "oil-small",
    "olive oil 5 litres": "oil-large",
    "olive oil over $20": "oil-large",
    "drill under $30": "bits",
    "dr-1800.b": "drill",
    "DR1800B2": "bits",
    "kn7741": "sweater",
    "面": "noodles",
    "ばなな": "bananas",
    "chandelier": "aria",
    "irrigation": "hose",
    "teal sweater": "sweater",
    "ochre": "sweater",
    "jumper": "sweater",
    "cardigan": "sweater",
    "handknit": "sweater",
}
UNMATCHED_QUERIES = ["zzqx", "", '1/2" AND (', "qwfpgjluy", "zzqx under $30"]


def build_dataset(encoder_name, *tables):
    """Return the dataset of `tables`, with its knowledge computed under the encoder `encoder_name`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(encoder.ENCODER_VARIABLE, str(encoder_name))
        dataset = build_dataset_from_inputs(*tables)
        assert (dataset.knowledge.encoder is None) == (encoder_name == encoder.NO_ENCODER)
    return dataset


def search_ids(extractor, query):
    return predict_lists(extractor.dataset, extractor, "search", [query])["target_id"].tolist()


@pytest.fixture(scope="module")
def extractor():
    catalog = pd.DataFrame([{"product_id": product_id, **cells} for product_id, cells in PRODUCTS.items()])
    clicks = build_orders(*[["bench"]] * 2, *[["tab"]] * 3, event="search", query=["pew"] * 2 + ["vexa tab 8"] * 3)
    links = build_links("describe", ("sweater", "handknit"))
    return FeatureExtractor(build_dataset(encoder.NO_ENCODER, catalog, clicks, links))


@pytest.fixture(scope="module")
def semantic_extractor(tmp_path_factory):
    """A catalog whose encoder knows that "drizzle" means "umbrella", and that "cold" is a word."""
    directory = tmp_path_factory.mktemp("encoder")
    tokens = [
        "[UNK]",
        "umbrella",
        "drizzle",
        "cold",
        "gold",
        *(prefix + letter for prefix in ("", "##") for letter in "golqz"),
    ]
    tokenizer = Tokenizer(models.WordPiece({token: index for index, token in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(directory / encoder.TOKENIZER_FILE))
    embeddings = np.eye(len(tokens), dtype=np.float32)
    embeddings[[tokens.index(token) for token in ("drizzle", "z", "##q", "##z")]] = embeddings[tokens.index("umbrella")]
    save_file({"embeddings": embeddings}, directory / encoder.WEIGHTS_FILE)
    return FeatureExtractor(build_dataset(directory, build_catalog("A", "B", title=["Umbrella", "Gold"])))


@pytest.mark.parametrize("query", EXPECTED_PRODUCTS)
def test_search_ranks_expected_product_first(extractor, query):
    assert search_ids(extractor, query)[0] == EXPECTED_PRODUCTS[query]


@pytest.mark.parametrize("query", ["pew", "pews"])
def test_search_finds_clicked_synonym(extractor, query):
    assert search_ids(extractor, query)[0] == "bench"


@pytest.mark.parametrize("query", UNMATCHED_QUERIES)
def test_unmatched_query_returns_no_results(extractor, query):
    assert search_ids(extractor, query) == []


def test_exact_sku_omits_partial_matches(extractor):
    assert search_ids(extractor, "KN7741-TEAL-M") == ["sweater"]


def test_price_limit_alone_lists_products_within_it(extractor):
    assert set(search_ids(extractor, "gifts under $5")) == {"muesli", "noodles", "bananas"}


@pytest.mark.parametrize("query", ["kayak", "vexa tab 8+", "dr-1800.b", "olive oil 750ml", "olive oil over $20"])
def test_ranker_cannot_overrule_decisive_match(extractor, query):
    requests = build_search_requests(extractor.dataset, [query])
    batches = extractor.extract_batches(requests, SimpleNamespace(tasks=[]))
    predictions = extractor.rank_candidates(batches, requests, 1, lambda candidates: 1 - candidates["heuristic.score"])
    assert extractor.dataset.get_ids("product")[predictions["target"]].tolist() == [EXPECTED_PRODUCTS[query]]


def test_batch_gives_same_lists_as_single_queries(extractor):
    queries = [*UNMATCHED_QUERIES, *EXPECTED_PRODUCTS]
    lists = predict_lists(extractor.dataset, extractor, "search", queries, top=1)
    assert dict(zip(lists["source_id"], lists["target_id"], strict=True)) == EXPECTED_PRODUCTS


@settings(max_examples=50)
@given(
    query=st.text() | st.text('18.,/ xl+#$<-"面バ') | st.lists(st.sampled_from(list(EXPECTED_PRODUCTS))).map(" ".join)
)
def test_any_query_gets_scores_between_zero_and_one(extractor, query):
    assert predict_lists(extractor.dataset, extractor, "search", [query])["score"].between(0, 1).all()


def test_german_catalog_matches_compounds_and_inflections():
    titles = ["Naturtrüber Apfelsaft", "Rote Regenjacke", "Hülle für Kamera", "Kompakte Kamera", "Gläser mit Deckel"]
    description = "Dieser Artikel wird in Deutschland hergestellt und ist sofort lieferbar."
    catalog = build_catalog(*"ABCDE", title=titles, description=description)
    extractor = FeatureExtractor(build_dataset(encoder.NO_ENCODER, catalog))
    expected = {"saft": "A", "äpfel": "A", "jacken rot": "B", "kameras": "D", "kamerahülle": "C", "glas": "E"}
    assert {query: search_ids(extractor, query)[0] for query in expected} == expected


@pytest.mark.parametrize(("query", "expected"), [("drizzle", ["A"]), ("zqzq", []), ("cold", []), ("golq", ["B"])])
def test_encoder_matches_meaning_and_tells_words_from_typos(semantic_extractor, query, expected):
    assert search_ids(semantic_extractor, query)[:1] == expected


def test_serving_arrays_load_encoder_only_when_words_do_not_match(semantic_extractor):
    checkpoint = Checkpoint(ModelMetadata("evidence"), node_ids={}, arrays={})
    exported_arrays = export_model_arrays(checkpoint, semantic_extractor.dataset, "search")
    arrays = decode_record(ModelArrays, encode_record(exported_arrays))
    encoder.load_encoder.cache_clear()
    model = restore_model(arrays, semantic_extractor.dataset, "search")
    assert (search_ids(model, "umbrellas"), encoder.load_encoder.cache_info().currsize) == (["A"], 0)
    assert search_ids(model, "drizzle") == ["A"]
