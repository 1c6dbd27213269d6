"""Read sizes and standards, such as a wheel size or a bulb base, with the rules in `standards.toml`."""

import re
import tomllib
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pkgraph.knowledge.fit.product_texts import ProductTexts
from pkgraph.knowledge.fit.value_sets import ValueSets
from pkgraph.knowledge.fit.vocabulary import normalize_text

_DOCUMENT = tomllib.loads(files(__package__).joinpath("standards.toml").read_text(encoding="utf-8"))
_MACROS = _DOCUMENT.pop("macros")
_RANGE_PATTERN = re.compile(r'(\d+)" to (\d+)"')

STANDARDS = tuple(_DOCUMENT)


class StandardReader:
    """Read the `STANDARDS` of a catalog's products.

    Args:
        texts: The products.
    """

    def __init__(self, texts: ProductTexts) -> None:
        self._titles = texts.titles
        self._labels = [" | ".join(labels) for labels in texts.labels]
        categories = map(cache(lambda paths: normalize_text(" | ".join(paths))), texts.get_lists("categories"))
        type_names = (" ".join(path[:1]) for path in texts.type_paths)
        rows = zip(self._titles, self._labels, categories, type_names, strict=True)
        self._contexts = pa.array([" | ".join(row) for row in rows], pa.large_string())

    def read_standard(self, standard: str) -> ValueSets:
        """Return the values of `standard` in each product's title, or else in its options and tags."""
        has_context = pc.match_substring_regex(self._contexts, _DOCUMENT[standard]["context"])
        find_values = cache(lambda text: _find_values(standard, text))
        product_values = [frozenset[str]()] * len(self._titles)
        for index in np.flatnonzero(has_context.to_numpy(zero_copy_only=False)).tolist():
            product_values[index] = find_values(self._titles[index]) or find_values(self._labels[index])
        return ValueSets(product_values)


def _find_values(standard: str, text: str) -> frozenset[str]:
    values: set[str] = set()
    for template, pattern in _compile_rules(standard):
        for match in pattern.finditer(text):
            value = match.expand(template)
            if bounds := _RANGE_PATTERN.fullmatch(value):
                values.update(f'{size}"' for size in range(int(bounds[1]), int(bounds[2]) + 1))
            else:
                values.add(value)
    return frozenset(values)


@cache
def _compile_rules(standard: str) -> list[tuple[str, re.Pattern[str]]]:
    return [
        (template, re.compile(re.sub(r"\{([a-z]+)\}", lambda match: f"(?:{_MACROS[match[1]]})", pattern)))
        for template, pattern in _DOCUMENT[standard]["values"].items()
    ]
