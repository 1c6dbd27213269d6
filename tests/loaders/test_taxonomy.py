"""Tests of the reader of taxonomy files."""

import gzip

import pytest

from pkgraph.errors import InputError
from pkgraph.loaders.taxonomy import read_taxonomy
from tests.support.taxonomies import CODES, GOOGLE_TAXONOMY, PATHS, SHOPIFY_TAXONOMY

pytestmark = pytest.mark.quick

GOOGLE_GZIP = gzip.compress(GOOGLE_TAXONOMY.replace("\n", "\r\n").encode("utf-8-sig"))
GOOGLE_WITHOUT_CODES = "\n".join([GOOGLE_TAXONOMY.splitlines()[0], *PATHS])


@pytest.mark.parametrize(
    ("file_name", "content", "expected_name", "expected_code"),
    [
        ("g.txt", GOOGLE_TAXONOMY, "google", CODES["Food"]),
        ("g.txt.gz", GOOGLE_GZIP, "google", CODES["Food"]),
        ("g.txt", GOOGLE_WITHOUT_CODES, "google", "Food"),
        ("s.txt", SHOPIFY_TAXONOMY, "shopify", f"gid://shopify/TaxonomyCategory/x-{CODES['Food']}"),
        ("own.txt", "\n".join(PATHS).replace(" > ", ">"), "custom", "Food"),
    ],
    ids=["google", "google_gzip", "google_without_codes", "shopify", "custom"],
)
def test_read_taxonomy_parses_published_formats(write_file, file_name, content, expected_name, expected_code):
    taxonomy = read_taxonomy(write_file(file_name, content))
    assert taxonomy.name == expected_name
    assert taxonomy.categories["path"].tolist() == PATHS
    assert taxonomy.categories["code"][0] == expected_code


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a taxonomy"),
        ("Dear shop,\nthank you.\n", "not a taxonomy"),
        (
            'product_id,title,category\n1,Dark roast,Drinks > COFFEES\n1-big,"Dark roast, 1 kg",\n2,Bed,Dogs > Beds\n',
            "line 2: this is not a taxonomy",
        ),
        ("<html>\n<p>Not found</p>\n", "line 1: this is not a category"),
        (GOOGLE_TAXONOMY + "and so on\n", f"line {len(PATHS) + 2}: this is not a category"),
        ("Food\nFood > Café".encode("cp1252"), "--encoding"),
    ],
    ids=["empty", "prose", "catalog", "html", "trailing_text", "utf16"],
)
def test_read_taxonomy_rejects_invalid_file(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_taxonomy(write_file("file.txt", content))
