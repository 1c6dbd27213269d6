"""The text matching behind search: the analyzer, the inverted index, and the expansion of a query's terms."""
