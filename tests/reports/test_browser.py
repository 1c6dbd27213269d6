"""The files for Neo4j Browser, without a database. `test_merchandiser_workflow.py` imports them in Browser."""

import re
import zipfile

import pytest

from pkgraph import cypher
from pkgraph.reports.browser import build_favorites
from pkgraph.shop import Shop

pytestmark = pytest.mark.quick


def test_archive_has_favorite_for_every_shipped_query(tmp_path):
    _, archive_path = Shop.write_browser_files(tmp_path / "new" / "directory")
    with zipfile.ZipFile(archive_path) as archive:
        assert {f"pkgraph tables/{name}.cypher" for name in cypher.load_named_queries()} <= set(archive.namelist())


def test_favorite_has_defaults_as_literals():
    text = build_favorites()["pkgraph tables/bought-together"]
    assert "$" not in text and "toFloat(3)" in text and "toInteger(20)" in text


def test_setup_favorite_defines_every_remaining_parameter():
    favorites = build_favorites()
    defined_names = re.findall(r'(\w+): "', favorites["pkgraph setup/parameters"])
    assert set(defined_names) == set(re.findall(r"\$(\w+)", "".join(favorites.values()))) > {"product", "other"}
