"""Test the messages of a load that need no database."""

import pytest

from pkgraph.ingest import ingestion
from pkgraph.ingest.load_messages import list_catalog_messages
from pkgraph.ingest.workspace import open_workspace

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("languages", "expected"),
    [(["de", "en", "en"], ["Products by language: en (2), de (1)"]), (["en", "en", ""], [])],
)
def test_several_languages_are_reported(write_file, languages, expected):
    rows = "".join(f"p{index},Mug,{language}\n" for index, language in enumerate(languages))
    path = write_file("products.csv", f"product_id,title,language\n{rows}")
    with open_workspace() as workspace:
        inputs = ingestion.stage_inputs(workspace, [path], ingestion.ParseOptions())
        ingestion.merge_load(workspace, inputs, load=1)
        messages = list_catalog_messages(workspace, inputs)
    assert [message.partition(".")[0] for message in messages] == expected
