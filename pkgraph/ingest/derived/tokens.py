"""Build the tables of the words on product pages and in search queries."""

from collections import Counter
from functools import cache

from pkgraph.ingest.base_workspace import BaseWorkspace
from pkgraph.ingest.derived.constants import MAX_PAGE_WORDS
from pkgraph.ingest.derived.definition import register_table
from pkgraph.text import tokenize_query, tokenize_text


@register_table("page_words", inputs=("products",))
def build_page_words(workspace: BaseWorkspace) -> None:
    """Create `page_words (product_index, word, position, count, in_title)` from the text columns."""
    tokenize_short_text = cache(tokenize_text)  # brands, tags and titles repeat
    rows: list[tuple[int, str, int, int, bool]] = []
    products = workspace.fetch_rows("SELECT product_index, title, brand, tags, description FROM products")
    for product_index, title, brand, tags, description in products:
        title_words = tokenize_short_text(title)
        tag_words = [word for tag in tags or () for word in tokenize_short_text(tag)]
        description_words = tokenize_text(description) if description else []
        words = [*title_words, *tokenize_short_text(brand), *tag_words, *description_words]
        rows.extend(
            (product_index, word, position, count, word in title_words)
            for position, (word, count) in enumerate(Counter(words[:MAX_PAGE_WORDS]).items())
        )
    workspace.create_table(
        "page_words", "product_index INT, word TEXT, position INT, count BIGINT, in_title BOOLEAN", rows
    )


@register_table("query_tokens", inputs=("clicks",))
def build_query_tokens(workspace: BaseWorkspace) -> None:
    """Create `query_tokens (query, word, position)` from each query that led to a click."""
    rows = [
        (query, word, position)
        for query in workspace.fetch_column("SELECT DISTINCT query FROM clicks")
        for position, word in enumerate(tokenize_query(query))
    ]
    workspace.create_table("query_tokens", "query TEXT, word TEXT, position INT", rows)
