"""The values of the catalog columns that `--keep-column` keeps. A catalog row has them as a JSON object of texts."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar

from pkgraph.data.arrow import MISSING_VALUES

Key = TypeVar("Key")

# A leading zero or over 15 digits marks a code, which a number would change.
NUMBER_PATTERN = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:([.,])[0-9]+)?")
_AMBIGUOUS_NUMBER_PATTERN = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,250 is either 1250 or 1.25


def split_columns(documents: Iterable[tuple[Key, str]]) -> dict[str, dict[Key, str]]:
    """Return the cells of each kept column by row key, from pairs of a row key and its JSON object."""
    columns: dict[str, dict[Key, str]] = defaultdict(dict)
    for key, document in documents:
        for name, text in json.loads(document).items():
            columns[name][key] = text
    return dict(columns)


def parse_column(cells: Mapping[Key, str]) -> Mapping[Key, str | float]:
    """Return the `cells` of one column as numbers if all of them are unambiguous ones, and otherwise unchanged.

    A numeric column has only integers or only floats, and omits the cells that are a null word such as "n/a".
    """
    texts = {key: text for key, text in cells.items() if text.lower() not in MISSING_VALUES}
    matches = [match for text in texts.values() if (match := NUMBER_PATTERN.fullmatch(text))]
    if not matches or len(matches) < len(texts):
        return cells
    fractions = [match for match in matches if match[1]]
    if not fractions:
        return {key: int(text) for key, text in texts.items()}
    certain_marks = {match[1] for match in fractions if not _AMBIGUOUS_NUMBER_PATTERN.fullmatch(match[0])}
    if len(certain_marks) != 1 or any(match[1] not in certain_marks for match in fractions):
        return cells
    return {key: float(text.replace(",", ".")) for key, text in texts.items()}
