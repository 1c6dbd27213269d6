"""The knowledge of one catalog."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pkgraph.knowledge.classification.classifier import classify_products
from pkgraph.knowledge.encoder import StaticEncoder, load_encoder, select_encoder_name
from pkgraph.knowledge.families import Families, find_families
from pkgraph.knowledge.fit.product_fit import ProductFit
from pkgraph.knowledge.fit.product_texts import ProductTexts
from pkgraph.knowledge.language import detect_language
from pkgraph.knowledge.overrides import parse_overrides
from pkgraph.knowledge.type_graph import UNTYPED, TypeGraph


@dataclass(frozen=True)
class CatalogKnowledge:
    """A catalog, and what is derived from it alone. Each derived member is computed on first use.

    Attributes:
        catalog: One row for each product, in index order: `id`, `title`, `description`, `brand`, `category` (the
            primary path), `price`, `listed`, `language`, `translation_group`, and the lists
            `categories`, `tags`, `options` and `skus`.
        override_text: The content of the shop's types.toml.
    """

    catalog: pd.DataFrame
    override_text: str = ""

    def select_products(self, mask: np.ndarray) -> "CatalogKnowledge":
        """Return the knowledge of the products in `mask` [products]."""
        return replace(self, catalog=self.catalog[mask].reset_index(drop=True))

    @property
    def override_digest(self) -> str:
        """The SHA-256 of `override_text`."""
        return hashlib.sha256(self.override_text.encode()).hexdigest()

    @cached_property
    def type_graph(self) -> TypeGraph:
        """The product types and their links, with the shop's changes."""
        return parse_overrides(self.override_text).graph

    @cached_property
    def product_types(self) -> pd.DataFrame:
        """The `type_index` of each product, or -1 if it is untyped, its `confidence`, and whether it `is_contested`."""
        product_types = classify_products(self.catalog, self.type_graph, self.language, self.encoder)
        product_types = _share_translated_types(product_types, self.catalog["translation_group"])
        assigned_types = pd.Series(parse_overrides(self.override_text).assign_types(self.catalog)[0], dtype="int64")
        product_types.loc[assigned_types.index, "type_index"] = assigned_types
        product_types.loc[assigned_types.index, "confidence"] = (assigned_types != UNTYPED).astype(float)
        product_types.loc[assigned_types.index, "is_contested"] = False
        return product_types

    @cached_property
    def fit(self) -> ProductFit:
        """The comparison of products by wearer, standard, device model and language."""
        return ProductFit(ProductTexts(self.catalog, self.type_graph, self.product_types["type_index"]))

    @cached_property
    def families(self) -> Families:
        """The groups of products that are one article in other colors, designs, flavors, sizes or languages."""
        return find_families(self.fit)

    @cached_property
    def language(self) -> str:
        """The code of the catalog's main language, such as "en"."""
        return detect_language(self.catalog)

    @cached_property
    def encoder(self) -> StaticEncoder | None:
        """The text encoder for `language`, or None if it is disabled or cannot be downloaded."""
        return load_encoder(select_encoder_name(self.language))

    @cached_property
    def text_vectors(self) -> np.ndarray | None:
        """[products, dimensions] The encoder's unit vector of each title, or None without an encoder."""
        return (
            self.encoder.encode_texts(self.catalog["title"].astype("str").fillna("").tolist()) if self.encoder else None
        )


def _share_translated_types(product_types: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Give each product the most confident type of its translation group, since only one language is read."""
    rows = np.arange(len(product_types))
    codes = pd.factorize(groups)[0]
    best_rows = product_types["confidence"].groupby(codes).transform("idxmax").to_numpy(np.int64)
    return product_types.iloc[np.where(codes >= 0, best_rows, rows)].reset_index(drop=True)
