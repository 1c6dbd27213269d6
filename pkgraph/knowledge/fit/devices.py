"""Read the device models that each product is or fits."""

import re
from collections import defaultdict
from functools import cache
from itertools import takewhile

from pkgraph.knowledge.fit.audience import EDIBLE_DEPARTMENTS, WORN_DEPARTMENTS
from pkgraph.knowledge.fit.model_parser import Model, parse_models
from pkgraph.knowledge.fit.product_texts import ProductTexts
from pkgraph.knowledge.fit.value_sets import EXCLUSIVE, GUESSED, STATED, ValueSets
from pkgraph.knowledge.fit.vocabulary import PUNCTUATION, SEPARATOR, Vocabulary, load_terms, load_vocabulary

ATTRIBUTE = "device_model"

_MODEL_LABEL_PATTERN = re.compile(
    r"(?:\w+ )?(?:model|device|compatib|kompatib|fits|phone|gerat|appareil)\w*\s?[:=_](.+)"
)


def read_device_models(texts: ProductTexts) -> ValueSets:
    """Return the models of each device, and the models that each accessory fits.

    A host is a model that accessories are made for. An accessory's values are the hosts that it names, and they are
    `EXCLUSIVE`. Its own model number is no value. A device's values are `STATED` for a host, and otherwise `GUESSED`.
    """
    parse_title, parse_label = cache(parse_models), cache(_parse_label_models)
    product_models = [
        [*parse_title(title), *(model for label in labels for model in parse_label(label))]
        for title, labels in zip(texts.titles, texts.labels, strict=True)
    ]
    accessory_nouns = _find_accessory_nouns(texts, product_models)
    host_keys = _find_host_keys(texts, product_models, accessory_nouns)
    keys_by_series = _group_keys_by_series(product_models)
    host_names = _find_host_names(texts, product_models, accessory_nouns)
    product_values, certainties = [], []
    for models, nouns, names in zip(product_models, accessory_nouns, host_names, strict=True):
        if nouns:
            targets = [model for model in models if model.is_target] or models
            targets += [model for model in models if model.is_known]
            keys = {model.key for model in targets} & host_keys
            if not any(model.has_code and model.key in keys for model in targets):
                keys = keys.union(*(keys_by_series.get(key, ()) for key in keys))
            certainties.append(EXCLUSIVE)
        else:
            keys = {model.key for model in models}
            certainties.append(STATED if names or keys & host_keys else GUESSED)
        product_values.append(keys | names)
    return ValueSets(product_values, certainties)


def _parse_label_models(label: str) -> list[Model]:
    """Return the models in an option or a tag: those of a known line, or all in a label such as "Model: X200"."""
    if match := _MODEL_LABEL_PATTERN.fullmatch(label):
        return parse_models(match[1])
    return [model for model in parse_models(label) if model.is_known and model.has_code]


def _find_accessory_nouns(texts: ProductTexts, product_models: list[list[Model]]) -> list[frozenset[str]]:
    """Return the words that make each product an accessory, which are none for a device."""
    accessory_types = texts.find_linked_types(ATTRIBUTE, "target")
    device_types = texts.find_linked_types(ATTRIBUTE, "source") - accessory_types
    vocabulary = load_vocabulary("accessory")
    product_nouns = []
    for tokens, type_path, models in zip(texts.title_tokens, texts.type_paths, product_models, strict=True):
        head = list(takewhile(lambda token: token not in load_terms("device", "inclusion"), tokens))
        nouns = {head[start] for start, _, _ in vocabulary.find_terms(head)}
        if accessory_types.intersection(type_path):
            nouns = {type_path[0]}
        elif device_types.intersection(type_path):
            nouns = set()
        if (EDIBLE_DEPARTMENTS | WORN_DEPARTMENTS).intersection(type_path):
            nouns = set()
        elif not nouns and models and all(model.is_target for model in models):
            nouns = {"for"}
        product_nouns.append(frozenset(nouns))
    return product_nouns


def _find_host_keys(
    texts: ProductTexts, product_models: list[list[Model]], accessory_nouns: list[frozenset[str]]
) -> set[str]:
    """Return the keys of the models that accessories are made for, and of the other models of their ranges.

    The evidence is a known line, a marker such as "for", one model on products of different kinds, a range that has
    both a device and an accessory, or accessories that differ in the model but not in the price.
    """
    kinds_by_key = defaultdict(set)
    keys_by_article = defaultdict(set)
    device_ranges, accessory_ranges = set(), set()
    for models, nouns, price, brand in zip(product_models, accessory_nouns, texts.prices, texts.brands, strict=True):
        for model in models:
            kinds_by_key[model.key].add(nouns)
            if not nouns:
                device_ranges.add(model.range)
            elif model.line != brand:  # a maker's name also precedes the numbers of its own accessories
                accessory_ranges.add(model.range)
        if nouns and price and models and models[0].line != brand:
            keys_by_article[models[0].range, nouns, price].add(models[0].key)
    mentions = {model for models in product_models for model in models}
    keys = {model.key for model in mentions if model.is_known or model.is_target or len(kinds_by_key[model.key]) > 1}
    ranges = {model.range for model in mentions if model.key in keys} | (device_ranges & accessory_ranges)
    ranges.update(article[0] for article, article_keys in keys_by_article.items() if len(article_keys) > 1)
    return {model.key for model in mentions if model.range in ranges}


def _group_keys_by_series(product_models: list[list[Model]]) -> dict[str, set[str]]:
    """Return the keys of the models that each name without a code covers: "ipad air" covers "ipad air 2"."""
    keys_by_series = defaultdict(set)
    for model in {model for models in product_models for model in models}:
        words = model.key.split()
        for series in (model.line, *(" ".join(words[:length]) for length in range(1, len(words)))):
            keys_by_series[series].add(model.key)
    return keys_by_series


def _find_host_names(
    texts: ProductTexts, product_models: list[list[Model]], accessory_nouns: list[frozenset[str]]
) -> list[set[str]]:
    """Return, for both products, the title of each product without a model that an accessory's title contains."""
    generic_words = load_terms("generic", "word") | {word for words in texts.type_terms for word in words}
    indices_by_name = defaultdict(list)
    for index, tokens in enumerate(texts.title_tokens):
        words = list(takewhile(lambda token: token not in (SEPARATOR, ","), tokens))
        words = [word for word in words if word not in PUNCTUATION]
        if len(words) > 1 and not (product_models[index] or accessory_nouns[index] or generic_words.issuperset(words)):
            indices_by_name[" ".join(words)].append(index)
    accessory_indices = [index for index, nouns in enumerate(accessory_nouns) if nouns]
    accessory_words = {token for index in accessory_indices for token in texts.title_tokens[index]}
    vocabulary = Vocabulary({name: name for name in indices_by_name if accessory_words.issuperset(name.split())})
    product_names: list[set[str]] = [set() for _ in range(len(texts))]
    for index in accessory_indices:
        product_names[index] = vocabulary.find_labels(texts.title_tokens[index])
    for name in set().union(*product_names):
        for index in indices_by_name.get(name, ()):
            product_names[index].add(name)
    return product_names
