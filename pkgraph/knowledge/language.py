"""Detection of a catalog's main language."""

from collections import Counter
from functools import cache
from typing import Any

import pandas as pd

from pkgraph.text import strip_markup

DEFAULT_LANGUAGE = "en"
SAMPLE_SIZE = 100
MAX_TEXT_LENGTH = 200  # characters
MAX_MARKUP_LENGTH = 2_000
MIN_PROBABILITY = 0.5
MIN_VOTE_COUNT = 5
MIN_VOTE_SHARE = 0.25  # short titles are often undecided, and a few are taken for any language


def detect_language(catalog: pd.DataFrame) -> str:
    """Return the code of the language of most `title` and `description` cells in `catalog`, or DEFAULT_LANGUAGE."""
    products = catalog.dropna(subset="title").drop_duplicates("title")
    if len(products) < MIN_VOTE_COUNT:
        return DEFAULT_LANGUAGE
    sample = products.iloc[:: max(len(products) // SAMPLE_SIZE, 1)]
    votes: Counter[str] = Counter()
    titles = sample["title"].tolist()
    for index, description in enumerate(sample["description"].astype("str").fillna("")):
        # A title alone is too short to tell, so the next titles fill the text.
        parts = (titles[index], strip_markup(description[:MAX_MARKUP_LENGTH]), *titles[index + 1 :])
        text = " ".join(parts)[:MAX_TEXT_LENGTH]
        language, probability = _load_identifier().classify(text.lower())
        votes[language] += probability >= MIN_PROBABILITY
    language, vote_count = votes.most_common(1)[0]
    return language if vote_count >= max(MIN_VOTE_COUNT, MIN_VOTE_SHARE * len(sample)) else DEFAULT_LANGUAGE


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
