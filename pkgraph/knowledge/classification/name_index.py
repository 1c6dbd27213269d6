"""Find the names of product types in a text, whatever their number, accents, hyphens and word breaks."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache
from typing import NamedTuple

from pkgraph.knowledge.fit.vocabulary import load_terms, split_words
from pkgraph.knowledge.type_graph import TypeGraph

# How far a match indicates a type. A shared head noun ends the names of unrelated types, as "filter" does.
SYNONYM_WEIGHT = 0.9  # a single word other than the type's first name, which often has other meanings
SHARED_HEAD_WEIGHT = 0.8
SINGULAR_WEIGHT = 0.8  # "short" for the name "shorts"
COMPOUND_HEAD_WEIGHT = 0.9
UNLISTED_HEAD_WEIGHT = 0.35  # "roller" for the name "face roller"
UNLISTED_HEAD_DECAY = 0.06  # per unit of the logarithm of the number of such types

MAX_NAME_LENGTH = 5  # words
MIN_STEM_LENGTH = 3  # characters
MIN_COMPOUND_HEAD_LENGTH = 4
MIN_COMPOUND_MODIFIER_LENGTH = 3
COMPOUNDING_LANGUAGES = ("de",)
HEAD_FIRST_LANGUAGES = ("fr", "es", "it", "pt", "ca", "ro")
# The plural endings of each language, each with the ending of its singular.
PLURAL_ENDINGS = {
    "en": (("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe")),
    "de": (("n", ""), ("e", ""), ("en", ""), ("er", "")),
    "fr": (("x", ""), ("aux", "al")),
    "es": (("ces", "z"),),
}
FUNCTION_WORDS = frozenset().union(
    *(load_terms("phrase", label) for label in ("preposition", "inclusion", "head_first_preposition", "article"))
)

Weights = Mapping[int, float]


class Mention(NamedTuple):
    """A type's name in a sequence of words.

    Attributes:
        start: The index of its first word.
        end: The index after its last word.
        types: The weight in (0, 1] of each type that has this name.
        is_english: Whether it is only an English name.
    """

    start: int
    end: int
    types: Weights
    is_english: bool = False


class NameIndex:
    """The English names of the types in `graph`, and those in the language with the code `language`."""

    def __init__(self, graph: TypeGraph, language: str) -> None:
        names = graph.names[graph.names["language"].isin(["en", language])]
        word_lists = [split_words(text) for text in names["text"].tolist()]
        self._endings = (*PLURAL_ENDINGS["en"], *(PLURAL_ENDINGS.get(language, ()) if language != "en" else ()))
        self._splits_compounds = language in COMPOUNDING_LANGUAGES
        self._ancestors = graph.ancestors
        self._known_words = {word for words in word_lists for word in (*words, "".join(words))}
        self._list_forms = cache(self._build_forms)
        self.get_singular = cache(self._find_singular)
        self.find_unlisted_types = cache(self._find_unlisted_types)

        entries = [
            entry
            for entry in zip(names["type_index"].tolist(), names["language"].tolist(), word_lists, strict=True)
            if entry[2]
        ]
        self._modifiers: dict[str, list[tuple[frozenset[str], int]]] = defaultdict(list)
        is_group = graph.types["is_group"].tolist()
        for type_index, name_language, words in entries:
            if len(words) > 1 and not is_group[type_index]:
                head, *modifiers = words if name_language in HEAD_FIRST_LANGUAGES else words[::-1]
                if modifier_set := self.get_singulars(modifiers) - FUNCTION_WORDS:
                    self._modifiers[self.get_singular(head)].append((modifier_set, type_index))
        self._types = self._index_spellings(graph, entries)
        self._local_spellings = {"".join(words) for _, name_language, words in entries if name_language != "en"}
        self._prefixes = {spelling[:end] for spelling in self._types for end in range(1, len(spelling) + 1)}

    def get_singulars(self, words: Sequence[str]) -> frozenset[str]:
        """Return the set of the singulars of `words`."""
        return frozenset(map(self.get_singular, words))

    def find_mentions(self, words: Sequence[str]) -> list[Mention]:
        """Return the names in `words` that are not part of a longer name, from left to right."""
        mentions: list[Mention] = []
        for start in range(len(words)):
            mention = self._match_longest_name(words, start)
            if mention is None and self._splits_compounds:
                mention = self._match_compound_head(words, start)
            if mention and (not mentions or mention.end > mentions[-1].end):
                mentions.append(mention)
        return mentions

    def find_refinements(self, head_noun: str, context_words: Set[str]) -> list[int]:
        """Return the types with a name whose head is `head_noun` and whose other words are all in `context_words`."""
        head_noun = self.get_singular(head_noun)
        type_indices = [index for modifiers, index in self._modifiers.get(head_noun, ()) if modifiers <= context_words]
        if self._splits_compounds:  # "Shampoo für Hunde" is a "Hundeshampoo"
            linking_endings = ("", "s", *(ending for ending, _ in PLURAL_ENDINGS["de"]))
            spellings = (word + ending + head_noun for word in context_words for ending in linking_endings)
            type_indices += [index for spelling in spellings for index in self._types.get(spelling, ())]
        return type_indices

    def _index_spellings(self, graph: TypeGraph, entries: list[tuple[int, str, list[str]]]) -> dict[str, Weights]:
        """Return the types of each name without its spaces."""
        kinds = graph.kinds.tolist()
        types: dict[str, dict[int, float]] = defaultdict(dict)
        first_names: dict[tuple[int, str], str] = {}
        for type_index, language, words in entries:
            spelling, weight = "".join(words), 1.0
            is_first = first_names.setdefault((type_index, language), spelling) == spelling
            if len(words) == 1 and graph.indices.get(spelling) != type_index:
                longer_names = self._modifiers.get(self.get_singular(spelling), ())
                if any(kinds[index] != kinds[type_index] for _, index in longer_names):
                    weight = SHARED_HEAD_WEIGHT
                elif not is_first:
                    weight = SYNONYM_WEIGHT
            types[spelling][type_index] = max(weight, types[spelling].get(type_index, 0))
        for spelling in list(types):
            singular = spelling.removesuffix("s")
            if singular not in types and len(singular) > MIN_STEM_LENGTH and not singular.endswith("s"):
                types[singular] = {index: SINGULAR_WEIGHT * weight for index, weight in types[spelling].items()}
        return {spelling: weights for spelling, weights in types.items() if spelling not in FUNCTION_WORDS}

    def _find_unlisted_types(self, head_noun: str) -> Weights:
        """Return the types with a longer name whose head is `head_noun`, apart from the kinds of what it names."""
        head_noun = self.get_singular(head_noun)
        named_types = self._types.get(head_noun, {}).keys()
        type_indices = {
            index
            for _, index in self._modifiers.get(head_noun, ())
            if named_types.isdisjoint((index, *self._ancestors[index]))
        }
        weight = UNLISTED_HEAD_WEIGHT - UNLISTED_HEAD_DECAY * math.log(max(len(type_indices), 1))
        return dict.fromkeys(sorted(type_indices), weight)

    def _match_longest_name(self, words: Sequence[str], start: int) -> Mention | None:
        mention = None
        prefixes = [""]
        for end in range(start + 1, min(start + MAX_NAME_LENGTH, len(words)) + 1):
            word = words[end - 1]
            forms = self._list_forms(word)
            prefixes = [
                spelling for prefix in prefixes for form in forms if (spelling := prefix + form) in self._prefixes
            ]
            if not prefixes:
                break
            # "Glasses" are both eyewear and the plural of "glass". Single letters, as in "T V", form no name.
            matches = [self._types[spelling] for spelling in prefixes if spelling in self._types]
            if matches and (len(word) > 1 or len(prefixes[0]) > MIN_STEM_LENGTH):
                types = {index: weight for match in matches[::-1] for index, weight in match.items()}
                mention = Mention(start, end, types, self._local_spellings.isdisjoint(prefixes))
        return mention

    def _match_compound_head(self, words: Sequence[str], start: int) -> Mention | None:
        """Match the longest name with which a compound ends, such as "tasche" in "Lenkertasche"."""
        word = words[start]
        for offset in range(MIN_COMPOUND_MODIFIER_LENGTH, len(word) - MIN_COMPOUND_HEAD_LENGTH + 1):
            for form in self._list_forms(word):
                if len(head := form[offset:]) >= MIN_COMPOUND_HEAD_LENGTH and head in self._types:
                    types = {index: COMPOUND_HEAD_WEIGHT * weight for index, weight in self._types[head].items()}
                    return Mention(start, start + 1, types)
        return None

    def _find_singular(self, word: str) -> str:
        """Return the singular of `word` if some name has it, and otherwise `word`."""
        return next((stem for stem in self._iter_stems(word) if stem in self._known_words), word)

    def _build_forms(self, word: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys((word, *self._iter_stems(word))))

    def _iter_stems(self, word: str) -> Iterator[str]:
        for plural_ending, singular_ending in self._endings:
            if word.endswith(plural_ending) and not word.endswith("ss"):
                stem = word.removesuffix(plural_ending) + singular_ending
                if len(stem) >= MIN_STEM_LENGTH:
                    yield stem
