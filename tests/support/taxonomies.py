"""A small standard taxonomy in the file formats of Google and Shopify."""

from pkgraph.text import list_path_prefixes

LEAF_PATHS = [
    "Food > Drinks > Coffee",
    "Food > Drinks > Tea & Infusions",
    "Food > Pantry > Cereal Bars",
    "Food > Pantry > Pasta",
    "Food > Frozen Vegetables",
    "Pets > Dogs > Beds",
    "Home > Furniture > Beds",
    "Home > Bath > Shampoo",
]
PATHS = sorted({prefix for path in LEAF_PATHS for prefix in list_path_prefixes(path)})
CODES = {path: str(100 + index) for index, path in enumerate(PATHS)}
GOOGLE_TAXONOMY = "# Google_Product_Taxonomy_Version: 2021-09-21\n" + "".join(
    f"{CODES[path]} - {path}\n" for path in PATHS
)
SHOPIFY_TAXONOMY = "# Shopify Product Taxonomy - Categories: 2025-08\n\n" + "".join(
    f"gid://shopify/TaxonomyCategory/x-{CODES[path]}   : {path}\n" for path in PATHS
)


def get_top_matches(matches):
    """Return the rank 1 `target_id` of each `source_id`."""
    return matches[matches["rank"] == 1].set_index("source_id")["target_id"].to_dict()
