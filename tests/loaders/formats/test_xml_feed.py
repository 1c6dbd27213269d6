"""The XML feed reader."""

import pytest

from pkgraph.errors import InputError
from pkgraph.loaders.inputs import open_sources

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('<!DOCTYPE r [<!ENTITY a "b">]><rss><item>&a;</item></rss>', "entities"),
        ("<rss>\n<item>", "line 2"),
        ("<a/>", "no <item>"),
    ],
    ids=["entity_declaration", "truncated_document", "no_items"],
)
def test_invalid_feed_raises_input_error(write_file, text, expected_message):
    with pytest.raises(InputError, match=expected_message), open_sources(write_file("feed.xml", text), "utf-8"):
        pass
