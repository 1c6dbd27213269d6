"""A workspace that spills to disk during a load produces the same dataset as one in memory."""

from unittest.mock import patch

import pandas as pd
import pytest

from pkgraph.ingest import workspace
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.ingest.workspace import Workspace
from tests.support.shops import generate_planted_shop


@pytest.mark.parametrize("max_row_count", [0, 2_000])
def test_spilled_workspace_produces_identical_dataset(monkeypatch, max_row_count):
    tables = generate_planted_shop().tables
    expected = build_dataset_from_inputs(*tables)
    monkeypatch.setattr(workspace, "MAX_IN_MEMORY_ROWS", max_row_count)
    with patch.object(Workspace, "_move_to_disk", autospec=True, side_effect=Workspace._move_to_disk) as move_spy:
        actual = build_dataset_from_inputs(*tables)
    assert move_spy.call_count == 1
    for name in ("products", "product_words", "purchases", "views", "clicks", "links"):
        pd.testing.assert_frame_equal(getattr(actual, name), getattr(expected, name))
