-- The vocabulary. `word_index` is the word index, in alphabetical order.
-- A query word that no product has and too few shoppers typed may be a name, so it reaches no node and no model.
-- inputs: clicks, product_words, query_tokens, supplied_links
CREATE TABLE words AS
WITH vocabulary AS (
    SELECT word AS text FROM product_words
    UNION
    SELECT source FROM supplied_links WHERE relation = 'search'
    UNION
    SELECT word
    FROM query_tokens
    JOIN clicks USING (query)
    GROUP BY word
    HAVING count(DISTINCT shopper) >= ${MIN_PUBLIC_SHOPPERS}
)
SELECT (row_number() OVER (ORDER BY text) - 1)::INT AS word_index, text
FROM vocabulary
ORDER BY text;
