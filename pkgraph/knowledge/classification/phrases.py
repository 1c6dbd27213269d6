"""Weigh each name in a title, a category or a description by how likely it is to name the product itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pkgraph.knowledge.classification.name_index import HEAD_FIRST_LANGUAGES, Mention, NameIndex, Weights
from pkgraph.knowledge.fit.audience import EDIBLE_DEPARTMENTS
from pkgraph.knowledge.fit.vocabulary import MEASURE, SEPARATOR, load_terms, normalize_text, split_tokens
from pkgraph.knowledge.type_graph import TypeGraph

HEAD_WEIGHT = 1.0  # "bag" in "Saddle bag"
COORDINATE_FACTOR = 0.9  # "hoodie" in "Hoodies & Sweatshirts"
OPEN_HEAD_WEIGHT = 0.8  # an unknown word follows, which may be the real noun
CONTESTED_HEAD_WEIGHT = 0.65  # the head of other names follows: "cheese" in "Cheese block"
TRAILING_VARIANT_WEIGHT = 0.6  # "chocolate" in "Protein bar chocolate"
CONTENT_WEIGHT = 0.6  # "saumon" in "Pavé de saumon"
MODIFIER_WEIGHT = 0.35  # "saddle" in "Saddle bag"
DEPENDENT_WEIGHT = -0.25  # "phone" in "Case for phones", and "tent" in "Tent cover"
SUBTYPE_FACTOR = 1.1  # "cheddar" in "Cheddar cheese", relative to the head
LATER_CLAUSE_FACTOR = 0.65  # "olive" in "Tee - Olive"
UNNAMED_CLAUSE_FACTOR = 0.92  # after a clause that names no type, which may be a brand or a model
VARIANT_FACTOR = 0.75  # a name that is also a color, a flavor or a collective noun

CLAUSE_BREAKS = (SEPARATOR, ",")
CONJUNCTIONS = frozenset({"&", "+", "/", "and", "und", "et", "y"})
PARTICLES = frozenset({"in", "on", "to", "by"})  # these also occur within a modifier, as in "Slip on shoe"
INCLUSION_WORDS = load_terms("phrase", "inclusion")
PREPOSITIONS = load_terms("phrase", "preposition") | INCLUSION_WORDS
HEAD_FIRST_PREPOSITIONS = load_terms("phrase", "head_first_preposition")
COLLECTIVE_NOUNS = load_terms("phrase", "collective_noun")
ACCESSORY_NOUNS = load_terms("accessory", "noun") | load_terms("phrase", "accessory_noun")
VARIANT_WORDS = frozenset().union(*(load_terms("variant", label) for label in ("color", "size", "flavor")))
WEAK_NOUNS = VARIANT_WORDS | COLLECTIVE_NOUNS
NEUTRAL_WORDS = WEAK_NOUNS | load_terms("generic", "word") | load_terms("phrase", "article")


@dataclass
class Reading:
    """What one text says about a product's type.

    Attributes:
        weights: The weight of each named type. It is negative for a type that the product is for, or comes with.
        head_nouns: The weight of each word that may be the head noun.
        context_words: The singulars of the words that may refine the head noun.
        name_count: The number of names in the text.
        is_accessory: Whether the head noun is one such as "cover", so that the product is none of the other types.
    """

    weights: dict[int, float] = field(default_factory=dict)
    head_nouns: dict[str, float] = field(default_factory=dict)
    context_words: set[str] = field(default_factory=set)
    name_count: int = 0
    is_accessory: bool = False

    def add_types(self, types: Weights, factor: float) -> None:
        """Raise the weight of each of `types` to `factor` times its own."""
        weights = self.weights
        for type_index, weight in types.items():
            if type_index not in weights or weights[type_index] < factor * weight:
                weights[type_index] = factor * weight


class PhraseReader:
    """Reads texts in the language with the code `language`, with the names in `names` of the types in `graph`."""

    def __init__(self, graph: TypeGraph, names: NameIndex, language: str) -> None:
        self._names = names
        self._ancestors = graph.ancestors
        self._is_group = graph.types["is_group"].tolist()
        self._is_edible = graph.types["name"].isin(EDIBLE_DEPARTMENTS).to_numpy()[graph.departments].tolist()
        self._is_head_first = language in HEAD_FIRST_LANGUAGES
        self._prepositions = PREPOSITIONS | HEAD_FIRST_PREPOSITIONS if self._is_head_first else PREPOSITIONS

    def read_text(self, text: str) -> Reading:
        """Return the reading of `text`."""
        reading = Reading()
        head_types: dict[int, float] = {}
        clause_factor = 1.0
        for words in _split_clauses(split_tokens(normalize_text(text))):
            mentions = self._names.find_mentions(words)
            phrase_end = self._find_phrase_end(words, mentions)
            weights, head_nouns = self._weigh_mentions(words, mentions, phrase_end)
            for noun, weight in head_nouns.items():
                reading.head_nouns.setdefault(noun, weight * clause_factor)
            if clause_factor > LATER_CLAUSE_FACTOR:
                reading.is_accessory |= not ACCESSORY_NOUNS.isdisjoint(head_nouns)
                for mention, weight in zip(mentions, weights, strict=True):
                    if weight >= CONTESTED_HEAD_WEIGHT:
                        head_types |= {index: weight * clause_factor * own for index, own in mention.types.items()}
            for mention, weight in zip(mentions, weights, strict=True):
                variant_factor = VARIANT_FACTOR if _is_variant(words, mention) else 1
                reading.add_types(mention.types, weight * clause_factor * variant_factor)
                reading.add_types(self._find_implied_types(mention, weight, head_types), 1)
            reading.name_count += len(mentions)
            context_end = next((index for index, word in enumerate(words) if word in INCLUSION_WORDS), len(words))
            reading.context_words |= self._names.get_singulars(words[:context_end])
            is_named = bool(head_types) or reading.is_accessory or phrase_end < len(words)
            clause_factor = min(clause_factor, LATER_CLAUSE_FACTOR if is_named else UNNAMED_CLAUSE_FACTOR)
        return reading

    def _find_implied_types(self, mention: Mention, weight: float, head_types: Weights) -> Weights:
        """Return the groups of `mention`, which are context in any position, and its subtypes of a head noun."""
        types = {}
        for index in mention.types:
            if self._is_group[index]:
                types[index] = MODIFIER_WEIGHT
            elif weight > 0:
                for ancestor in self._ancestors[index]:
                    if ancestor in head_types and not self._is_group[ancestor] and ancestor not in mention.types:
                        types[index] = SUBTYPE_FACTOR * head_types[ancestor] * mention.types[index]
        return types

    def _weigh_mentions(
        self, words: Sequence[str], mentions: list[Mention], phrase_end: int
    ) -> tuple[list[float], dict[str, float]]:
        """Return the weight of each of a clause's `mentions`, and that of each word that may be its head noun."""
        phrase = [mention for mention in mentions if mention.end <= phrase_end]
        nouns = [mention for mention in phrase if not _is_variant(words, mention)] or phrase
        # Standard categories are English in a catalog of any language.
        is_head_first = self._is_head_first and not (nouns and all(mention.is_english for mention in nouns))
        head = nouns[0 if is_head_first else -1] if nouns else None
        outer_words = words[:phrase_end]
        if head:
            outer_words = words[: head.start] if is_head_first else words[head.end : phrase_end]
        unknown_words = _list_unknown_words(outer_words)[:: 1 if is_head_first else -1]
        accessory_noun = next((word for word in unknown_words if word in ACCESSORY_NOUNS), None)
        if accessory_noun:
            return [self._weigh_host(mention, phrase_end) for mention in mentions], {accessory_noun: HEAD_WEIGHT}
        head_nouns = {word: HEAD_WEIGHT for word in unknown_words[:1] if self._names.find_unlisted_types(word)}
        if head is None:
            has_content = phrase_end < len(words) and words[phrase_end] in HEAD_FIRST_PREPOSITIONS
            is_content = [has_content and mention.start <= phrase_end + 2 for mention in mentions]
            return [CONTENT_WEIGHT if flag else DEPENDENT_WEIGHT for flag in is_content], head_nouns

        head_weight = CONTESTED_HEAD_WEIGHT if head_nouns else OPEN_HEAD_WEIGHT if unknown_words else HEAD_WEIGHT
        if head.end - head.start == 1:  # a longer name is specific enough
            head_nouns[words[head.start]] = head_weight
        weights = []
        for mention in mentions:
            first, second = (mention, head) if mention.start < head.start else (head, mention)
            if mention is head:
                weights.append(head_weight)
            elif mention.end > phrase_end:
                weights.append(DEPENDENT_WEIGHT)
            elif second.start == first.end + 1 and words[first.end] in CONJUNCTIONS:
                weights.append(COORDINATE_FACTOR * head_weight)
            elif words[head.start] in ACCESSORY_NOUNS:
                weights.append(self._weigh_host(mention, phrase_end))
            elif mention is second and not is_head_first:
                weights.append(TRAILING_VARIANT_WEIGHT)
            else:
                weights.append(MODIFIER_WEIGHT)
        return weights, head_nouns

    def _weigh_host(self, mention: Mention, phrase_end: int) -> float:
        """Return the weight of a name beside an accessory noun, which for a food may be its package: "Tuna pouch"."""
        is_food = mention.end <= phrase_end and any(self._is_edible[index] for index in mention.types)
        return CONTENT_WEIGHT if is_food else DEPENDENT_WEIGHT

    def _find_phrase_end(self, words: Sequence[str], mentions: list[Mention]) -> int:
        """Return the index of the preposition that ends the first noun phrase of `words`, or their count."""
        for index, word in enumerate(words):
            if word not in self._prepositions or any(mention.start <= index < mention.end for mention in mentions):
                continue
            previous_word, next_word = words[index - 1] if index else "", "".join(words[index + 1 : index + 2])
            is_count = previous_word.isdigit() and next_word[:1].isdigit()  # "2 in 1"
            is_collective = word in HEAD_FIRST_PREPOSITIONS and previous_word in (*COLLECTIVE_NOUNS, MEASURE)
            is_particle = word in PARTICLES and not any(mention.start < index for mention in mentions)
            if not (is_count or is_collective or is_particle):
                return index
        return len(words)


def _list_unknown_words(words: Sequence[str]) -> list[str]:
    """Return the words that may be a noun, without those of an added item."""
    end = next((index for index, word in enumerate(words) if word in CONJUNCTIONS), len(words))
    return [word for word in words[:end] if word.isalpha() and len(word) > 2 and word not in NEUTRAL_WORDS]


def _is_variant(words: Sequence[str], mention: Mention) -> bool:
    return mention.end - mention.start == 1 and words[mention.start] in WEAK_NOUNS


def _split_clauses(tokens: list[str]) -> Iterator[list[str]]:
    start = 0
    for index, token in enumerate([*tokens, SEPARATOR]):
        if token in CLAUSE_BREAKS:
            if start < index:
                yield tokens[start:index]
            start = index + 1
