"""A small type graph, and catalogs in the form of `CatalogKnowledge.catalog`."""

import io

import pandas as pd

from pkgraph.knowledge.type_graph import build_type_graph

_TYPES = """name,parent,group,en,de,fr,es
camping,,yes,,,,
tent,camping,,shelter,Zelt,,
dome tent,tent,,,,,
tent peg,camping,,peg|stake,Hering,,
snow peg,tent peg,,,,,
lantern,camping,,lamp,,,
mallet,camping,,,,,
"""
_LINKS = """source,target,strength,reason,match
tent,tent peg,needed,tents need pegs,brand
tent,lantern,occasional,a lantern lights the tent,
dome tent,lantern,useful,a dome has a lantern hook,
tent peg,mallet,useful,a mallet drives pegs,
"""
CAMPING_GRAPH = build_type_graph(*(pd.read_csv(io.StringIO(text), keep_default_na=False) for text in (_TYPES, _LINKS)))


def read_links(graph, source_name, column="strength"):
    """Return `column` of the link that holds from the type `source_name` to each target type, by its name."""
    pairs = graph.inherit_links([graph.indices[source_name]], range(len(graph.types)))
    return dict(zip(graph.types["name"][pairs["target"]], graph.links[column][pairs["link"]], strict=True))


def build_text_catalog(*products):
    """Return a catalog of `products`, each a title or a dict of cells. The ids are P0, P1 and so on."""
    rows = []
    for index, product in enumerate(products):
        cells = {"title": product} if isinstance(product, str) else product
        row = dict.fromkeys(("title", "description", "brand", "category", "price", "language", "translation_group"))
        row |= {"id": f"P{index}", "listed": True, "tags": [], "options": [], "skus": []} | cells
        rows.append({"categories": [row["category"]] if row["category"] else []} | row)
    return pd.DataFrame(rows)
