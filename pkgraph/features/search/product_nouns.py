"""What a product is, as far as the nouns of its title and its category say."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from pkgraph.features.search import analyzer
from pkgraph.features.search.analyzer import Word
from pkgraph.features.search.lexicon import Language
from pkgraph.features.search.type_index import MAX_TYPE_NAME_WORDS, TypeNames
from pkgraph.text import CATEGORY_SEPARATOR

# The weight of each sign of what a product is, relative to the head noun of its title.
TYPE_WEIGHT = 0.9
ACCESSORY_NOUN_WEIGHT = 0.9
CATEGORY_WEIGHT = 0.7
# A product noun before an unknown one may be the product, as in "guitar sunburst", or not, as in "guitar humidifier".
DOUBTFUL_WEIGHT = 0.45


@dataclass(frozen=True)
class ProductNouns:
    """The nouns of one product.

    Attributes:
        weights: How surely each token names the product.
        type_weight: The same for the names of its type.
        is_accessory: Whether its title or its category describes an accessory.
    """

    weights: dict[str, float]
    type_weight: float
    is_accessory: bool


class NounReader:
    """Reads the nouns of products in `language`. A product noun is one of `type_names`, or an accessory noun."""

    def __init__(self, language: Language, type_names: TypeNames) -> None:
        self._language = language
        self._find_types = cache(lambda *words: type_names.find_types(words, language))
        self._read_category = cache(self._read_category_name)

    def read_nouns(
        self, title: str, name: Sequence[Word], category: str, type_indices: Collection[int]
    ) -> ProductNouns:
        """Read one product.

        Args:
            title: Its title.
            name: The words of the title before any connector.
            category: The path of its primary category, or "".
            type_indices: Its type and that type's ancestors.

        Returns:
            Its nouns.
        """
        accessory_nouns = self._language.accessory_nouns
        head = analyzer.find_head_noun(title, self._language)
        words = [word.text for word in name]
        nouns = [word for word in words if word in accessory_nouns or self._find_types(word)]
        noun = head if head in nouns or not nouns else nouns[0 if self._language.is_head_first else -1]
        category_head, is_accessory_category = self._read_category(category.rpartition(CATEGORY_SEPARATOR)[2])
        is_accessory = noun in accessory_nouns or is_accessory_category

        # The category "Treadmills" does not make a treadmill of a treadmill mat.
        weights = {noun: DOUBTFUL_WEIGHT} | ({} if is_accessory else {category_head: CATEGORY_WEIGHT})
        if noun in accessory_nouns:
            weights[noun] = ACCESSORY_NOUN_WEIGHT
        pieces = [piece for word in name for piece in word.pieces]
        joined_heads = [left + right for left, right in pairwise(pieces) if right == head]
        weights |= dict.fromkeys([head, *joined_heads], 1.0)
        # A "kayak cart" may be typed as a kayak, so a type is doubtful if the title has a noun and its head disagrees.
        is_type_sure = not nouns or any(index in type_indices for index in self._list_head_types(words, head))
        return ProductNouns(weights, TYPE_WEIGHT if is_type_sure else DOUBTFUL_WEIGHT, is_accessory)

    def _list_head_types(self, words: list[str], head: str) -> list[int]:
        """Return the types that `head` names, alone or with its nearest modifiers among `words`."""
        if head not in words:
            return []
        index = words.index(head)
        phrases = [
            words[index : index + length] if self._language.is_head_first else words[: index + 1][-length:]
            for length in range(1, MAX_TYPE_NAME_WORDS + 1)
        ]
        return [type_index for phrase in phrases for type_index in self._find_types(*phrase)]

    def _read_category_name(self, name: str) -> tuple[str, bool]:
        """Return the head noun of the category `name`, and whether the name has an accessory noun."""
        has_accessory_noun = not self._language.accessory_nouns.isdisjoint(analyzer.normalize_text(name).split())
        return analyzer.find_head_noun(name, self._language), has_accessory_noun
