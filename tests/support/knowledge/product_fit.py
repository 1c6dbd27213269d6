"""Build a `ProductFit` on a small type graph, so that its tests depend on neither the shipped types nor an encoder."""

import io

import pandas as pd

from pkgraph.knowledge.fit.product_fit import ProductFit
from pkgraph.knowledge.fit.product_texts import ProductTexts
from pkgraph.knowledge.type_graph import build_type_graph

_TYPES = """name,parent,group,en,de,fr,es
apparel,,yes,,,,
dress,apparel,,,,,
shirt,apparel,,tee,,,
food,,yes,,,,
beans,food,,,,,
green beans,food,,,,,
yogurt,food,,,,,
pets,,yes,,,,
dog leash,pets,,leash,,,
gear,,yes,,,,
bag,gear,,,,,
bicycle,gear,,bike,,,
candle,gear,,,,,
conditioner,gear,,,,,
inner tube,gear,,tube,,,
mug,gear,,,,,
shampoo,gear,,,,,
smartphone,gear,,phone,,,
phone case,gear,,case,,,
television,gear,,tv,,,
tent,gear,,,,,
tv mount,gear,,,,,
"""
_LINKS = """source,target,strength,reason,match
bicycle,inner tube,useful,a spare tube repairs a flat,wheel_size
smartphone,phone case,useful,a case protects the phone,device_model
television,tv mount,useful,a mount holds the television,screen_size
"""
_TYPE_GRAPH = build_type_graph(*(pd.read_csv(io.StringIO(text), keep_default_na=False) for text in (_TYPES, _LINKS)))
_TEXT_COLUMNS = ("description", "brand", "category", "language", "translation_group")


def build_fit(*products, **shared_cells):
    """Return the fit of `products`, each a title or a dict of catalog cells with an optional `type` name."""
    defaults = dict.fromkeys((*_TEXT_COLUMNS, "price", "type")) | {"tags": [], "options": [], "skus": []} | shared_cells
    rows = [defaults | ({"title": product} if isinstance(product, str) else product) for product in products]
    rows = [{"categories": [row["category"]] if row["category"] else []} | row for row in rows]
    catalog = pd.DataFrame(rows, columns=list({"title": None, "categories": None} | defaults))
    type_indices = pd.Index(_TYPE_GRAPH.types["name"]).get_indexer(catalog["type"])
    return ProductFit(ProductTexts(catalog, _TYPE_GRAPH, type_indices))


def read_values(product, attribute):
    """Return the values of `attribute` for a catalog of one product."""
    return build_fit(product).read_attribute(attribute).get_values(0)
