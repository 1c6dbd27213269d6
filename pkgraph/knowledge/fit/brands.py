"""Read the brands that a product has or fits."""

from collections import Counter

from pkgraph.knowledge.fit.product_texts import ProductTexts
from pkgraph.knowledge.fit.value_sets import GUESSED, STATED, ValueSets
from pkgraph.knowledge.fit.vocabulary import PUNCTUATION, Vocabulary, load_terms, load_vocabulary

MIN_SHOP_BRAND_SHARE = 0.9  # of the products with a brand
MIN_LEADING_SHARE = 0.7  # of a word's occurrences in titles


def read_brands(texts: ProductTexts) -> ValueSets:
    """Return each product's brand, and the brands that its title names after "for".

    If the brand is missing or is the shop's own name, the title gives it. A brand that is only guessed from the
    title's first word can agree with another, but never conflicts.
    """
    brand_counts = Counter(filter(None, texts.brands))
    brands = {brand for brand, count in brand_counts.items() if count < MIN_SHOP_BRAND_SHARE * brand_counts.total()}
    system_brands = load_terms("system_brand", "name")
    vocabulary = Vocabulary({brand: brand for brand in brands | system_brands})
    leading_words = _find_leading_words(texts)
    markers = load_terms("device", "marker")
    product_brands, certainties = [], []
    for brand, tokens in zip(texts.brands, texts.title_tokens, strict=True):
        values = {brand} & brands
        for start, _, named_brand in vocabulary.find_terms(tokens):
            if named_brand in system_brands or (start == 0 and not values) or markers.intersection(tokens[:start]):
                values.add(named_brand)
        certainties.append(STATED if values else GUESSED)
        product_brands.append(values or leading_words.intersection(tokens[:1]))
    return ValueSets(product_brands, certainties)


def _find_leading_words(texts: ProductTexts) -> set[str]:
    """Return the words that start several titles, seldom occur elsewhere, and are in no vocabulary."""
    titles = set(map(tuple, texts.title_tokens))
    leading_counts = Counter(tokens[0] for tokens in titles if tokens)
    counts = Counter(token for tokens in titles for token in set(tokens))
    common_words = {word for words in texts.type_terms for word in words} | PUNCTUATION
    vocabulary = load_vocabulary("generic", "variant", "wearer", "species")
    return {
        word
        for word, count in leading_counts.items()
        if count >= max(2, MIN_LEADING_SHARE * counts[word])
        and word.isalpha()
        and not {word, word.removesuffix("s")} & common_words
        and not vocabulary.get_label([word])
    }
