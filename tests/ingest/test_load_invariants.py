"""Test properties of loading that hold for any input file. No test needs Neo4j."""

import json

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from pkgraph.errors import InputError
from pkgraph.ingest.dataset_builder import build_dataset
from pkgraph.ingest.workspace import open_workspace
from tests.support.file_variants import SAMPLE_FILES, evaluate_variants, read_input
from tests.support.shops import build_aliases, build_catalog, build_links
from tests.support.staged_rows import merge_inputs

CORRUPTION_BYTES = b"\",;|\n\r\0\\<>[]{}'=-.e9 \xff"
ID_TEXTS = st.text(st.characters(exclude_categories=["Cs", "Cc", "Z", "M", "Cf"]), min_size=1, max_size=8)
EVENT_COLUMNS = ["session_id", "product_id", "event", "timestamp", "quantity"]
EVENT_ROWS = st.tuples(
    st.integers(0, 5),
    st.sampled_from(["A", "B", "C", "V", "sku-b", "old", "Item C", "unknown"]),
    st.sampled_from(["purchase", "purchase", "view", "search"]),
    st.sampled_from([None, "2026-01-01 10:00", "2026-01-02 10:00"]),
    st.sampled_from([1, 2, -1]),
)


def test_file_variant_gives_same_rows_or_expected_error(tmp_path):
    results = evaluate_variants(tmp_path, stride=5)
    assert results[results["outcome"] == "wrong"].to_numpy().tolist() == []
    assert set(results["outcome"]) == {"same", "message"}


@settings(max_examples=60)
@given(st.sampled_from(list(SAMPLE_FILES)), st.randoms(use_true_random=True))
def test_corrupted_file_is_read_or_raises_one_line_error(tmp_path_factory, kind, rng):
    file_name, text = SAMPLE_FILES[kind]
    content = bytearray(text.encode())
    for _ in range(rng.randint(1, 4)):
        offset = rng.randrange(len(content))
        content[offset : offset + rng.randrange(4)] = rng.choices(CORRUPTION_BYTES, k=rng.randrange(4))
    path = tmp_path_factory.mktemp("corrupted") / file_name
    path.write_bytes(content)
    try:
        read_input(kind, path)
    except InputError as error:
        assert file_name in str(error)
        assert "\n" not in str(error)


@pytest.mark.parametrize("file_name", ["t.csv", "t.jsonl", "t.parquet"])
@settings(max_examples=8)
@given(ids=st.lists(ID_TEXTS, min_size=1, max_size=6))
def test_ids_round_trip_through_file_format(tmp_path_factory, file_name, ids):
    frame = pd.DataFrame({"alias": ids, "product_id": "A"})
    contents = {
        "t.csv": frame.to_csv(index=False).encode(),
        "t.jsonl": "\n".join(map(json.dumps, frame.to_dict("records"))).encode(),
        "t.parquet": frame.to_parquet(),
    }
    path = tmp_path_factory.mktemp("ids") / file_name
    path.write_bytes(contents[file_name])
    assert read_input("aliases", path) == [(key, "A") for key in ids]


def serialize_dataset(loads):
    """Merge each list of inputs in `loads`, and return each frame of the dataset as CSV."""
    with open_workspace() as workspace:
        for load_number, inputs in enumerate(loads, 1):
            merge_inputs(workspace, inputs, load_number)
        dataset = build_dataset(workspace)
        frames = vars(dataset) | {"knowledge": dataset.knowledge.catalog}
        return {name: frame.to_csv() for name, frame in frames.items() if frame is not None}


def partition_with_overlap(table, rng):
    """Return two overlapping parts of the shuffled `table`. A part has whole sessions, as an export does."""
    rows = table.sample(frac=1, random_state=rng.randrange(99))
    split_index = rng.randint(1, len(table))
    parts = [rows[:split_index], rows[rng.randrange(split_index) :]]
    if "session_id" in table:
        return [rows[rows["session_id"].isin(part["session_id"])] for part in parts]
    return parts


@settings(max_examples=6, phases=[Phase.generate])  # shrinking would take minutes
@given(st.lists(EVENT_ROWS, min_size=12, max_size=30), st.randoms(use_true_random=True))
def test_dataset_is_independent_of_input_partition_and_order(event_rows, rng):
    events = pd.DataFrame(event_rows, columns=EVENT_COLUMNS)
    events["query"] = "red " + events["product_id"]
    events["customer_id"] = "c" + (events["session_id"] % 4).map(str)
    events["status"] = events["session_id"].map({0: "cancelled"})
    # A partition may separate the variant V from its parent A.
    catalog = build_catalog(
        *"ABCV", parent_id=[None, None, None, "A"], category=["X > Y", "X", "W", None], sku=[None, "sku-b", None, None]
    )
    tables = [catalog, events, build_aliases(old="C"), build_links("substitute", "AB", "VC")]
    parts = [part for table in tables for part in partition_with_overlap(table, rng)]
    rng.shuffle(parts)
    split_index = rng.randint(1, len(parts) - 1)
    assert serialize_dataset([parts[:split_index], parts[split_index:]]) == serialize_dataset([tables])
