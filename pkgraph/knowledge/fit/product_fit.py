"""Compare products by the attributes that must agree between them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pkgraph.knowledge.fit.audience import read_languages, read_species, read_translation_groups, read_wearers
from pkgraph.knowledge.fit.brands import read_brands
from pkgraph.knowledge.fit.bundles import find_bundle_parts
from pkgraph.knowledge.fit.devices import read_device_models
from pkgraph.knowledge.fit.product_texts import ProductTexts
from pkgraph.knowledge.fit.standards import STANDARDS, StandardReader
from pkgraph.knowledge.fit.value_sets import AGREE, CONFLICT, EXCLUSIVE, ValueSets
from pkgraph.knowledge.fit.vocabulary import load_terms, load_vocabulary, normalize_text

_READERS: dict[str, Callable[[ProductTexts], ValueSets]] = {
    "wearer": read_wearers,
    "species": read_species,
    "language": read_languages,
    "translation_group": read_translation_groups,
    "brand": read_brands,
    "device_model": read_device_models,
}
ATTRIBUTES = (*_READERS, *STANDARDS)

# A product with another value of these cannot replace a product.
_SUBSTITUTE_STANDARDS = ("wheel_size", "valve", "speeds", "battery_size", "bulb_base", "mount", "bed_size")
# These bind a part to its host, but leave the hosts substitutes: two cameras, or two lamps.
_PART_STANDARDS = ("diameter", "paper_size", "screen_size", "voltage", "connector")
_WEARER_NAMES = {frozenset({"men", "women"}): "unisex", frozenset({"boys", "girls"}): "for kids"}


class ProductFit:
    """Compare pairs of products. Each attribute is read on first use.

    The methods take two arrays of product indices, which are broadcast, and are symmetric in them.

    Args:
        texts: The products.
    """

    def __init__(self, texts: ProductTexts) -> None:
        self.texts = texts
        self._value_sets: dict[str, ValueSets] = {}

    def read_attribute(self, attribute: str) -> ValueSets:
        """Return the values of `attribute` for all products.

        Raises:
            ValueError: `attribute` is not in `ATTRIBUTES`.
        """
        if attribute not in ATTRIBUTES:
            raise ValueError(f"attribute must be one of {', '.join(ATTRIBUTES)}, not {attribute!r}.")
        if attribute not in self._value_sets:
            reader = _READERS.get(attribute)
            self._value_sets[attribute] = reader(self.texts) if reader else self._standards.read_standard(attribute)
        return self._value_sets[attribute]

    def compare_pairs(self, first_indices: np.ndarray, second_indices: np.ndarray, attribute: str) -> np.ndarray:
        """Return, as int8, 1 where a pair shares a value of `attribute`, -1 where it conflicts, and 0 if not stated."""
        return self.read_attribute(attribute).compare_pairs(first_indices, second_indices)

    def find_conflicts(
        self, first_indices: np.ndarray, second_indices: np.ndarray, ignores_wearer: np.ndarray | bool = False
    ) -> np.ndarray:
        """Return a mask of the pairs that no list should hold.

        They are for other wearers or species, in other languages, translations of each other, or a bundle and its part.
        Where `ignores_wearer` is true, another wearer is no conflict.
        """
        is_conflict = self.compare_pairs(first_indices, second_indices, "translation_group") == AGREE
        is_conflict &= first_indices != second_indices
        if len(self._bundle_keys):
            is_conflict |= np.isin(self._pack_pairs(first_indices, second_indices), self._bundle_keys)
        is_conflict |= np.where(
            ignores_wearer, False, self.compare_pairs(first_indices, second_indices, "wearer") == CONFLICT
        )
        for attribute in ("species", "language"):
            is_conflict |= self.compare_pairs(first_indices, second_indices, attribute) == CONFLICT
        return is_conflict

    def find_variant_conflicts(self, first_indices: np.ndarray, second_indices: np.ndarray) -> np.ndarray:
        """Return a mask of the pairs that are no substitutes, because they fit other devices or standards.

        Only parts and accessories conflict: two tubes of other wheel sizes do, but two bicycles do not.
        """
        is_conflict = np.zeros(np.broadcast(first_indices, second_indices).shape, bool)
        for attribute, is_part in self._part_masks.items():
            are_parts = is_part[first_indices] & is_part[second_indices]
            if are_parts.any():
                is_conflict |= are_parts & (self.compare_pairs(first_indices, second_indices, attribute) == CONFLICT)
        return is_conflict

    @cached_property
    def is_refill(self) -> np.ndarray:
        """[products] Whether the title calls the product a refill or a spare part."""
        vocabulary = load_vocabulary("refill")
        return np.array([bool(vocabulary.find_labels(tokens)) for tokens in self.texts.title_tokens], bool)

    def find_device_accessories(self) -> np.ndarray:
        """Return a mask of the products that are made for particular device models."""
        return np.asarray(self._part_masks["device_model"] & (self.read_attribute("device_model").set_indices > 0))

    def describe_agreement(self, first_index: int, second_index: int, attribute: str) -> str:
        """Return a clause such as "both are 700C" for two products, or "" if they share no value of `attribute`."""
        value_sets = self.read_attribute(attribute)
        values = value_sets.get_values(first_index) & value_sets.get_values(second_index)
        if not values:
            return ""
        value = min(values, key=lambda value: (-len(value), value))
        if attribute == "wearer":
            return "both are " + _WEARER_NAMES.get(values, "for babies" if value == "baby" else f"for {value}")
        if attribute == "species":
            return f"both are for {value}" if value == "fish" else f"both are for {value}s"
        if attribute == "device_model":
            return f"made for the {self._restore_spelling(value, first_index, second_index)}"
        if attribute == "brand":
            value = self._restore_spelling(value, first_index, second_index)
        return f"both are {value}"

    def _pack_pairs(self, first_indices: np.ndarray, second_indices: np.ndarray) -> np.ndarray:
        """Return one integer for each unordered pair."""
        lower_indices = np.minimum(first_indices, second_indices).astype(np.int64)
        return lower_indices * len(self.texts) + np.maximum(first_indices, second_indices)

    def _restore_spelling(self, value: str, *product_indices: int) -> str:
        """Return the words of `value` as the products' titles spell them, or else in title case."""
        titles = self.texts.catalog["title"].iloc[list(product_indices)].dropna()
        spellings = {normalize_text(word): word for title in titles for word in title.replace(",", " ").split()}
        return " ".join(spellings.get(word, word.title()) for word in value.split())

    @cached_property
    def _standards(self) -> StandardReader:
        return StandardReader(self.texts)

    @cached_property
    def _bundle_keys(self) -> np.ndarray:
        bundles, parts = np.array(find_bundle_parts(self.texts), np.int64).reshape(-1, 2).T
        return self._pack_pairs(bundles, parts)

    @cached_property
    def _part_masks(self) -> dict[str, np.ndarray]:
        """For each attribute, a mask of the products that must match a host in it."""
        is_accessory = self.read_attribute("device_model").certainties == EXCLUSIVE
        masks = {"device_model": is_accessory}
        for attribute in (*_SUBSTITUTE_STANDARDS, *_PART_STANDARDS):
            part_types = self.texts.find_linked_types(attribute, "target") - load_terms("host_type", "name")
            is_untyped_part = attribute in _SUBSTITUTE_STANDARDS
            paths = self.texts.type_paths
            masks[attribute] = np.array(
                [not part_types.isdisjoint(path) if path else is_untyped_part for path in paths], bool
            )
        return masks
