-- The SEARCH edges. `confidence` is the product's share of the word's clicks, and `lift` is that divided by the
-- product's share of all clicks.
-- inputs: clicks, products, query_words, supplied_links
CREATE TABLE observed_search AS
WITH word_clicks AS (
    SELECT word, product_index, count(DISTINCT shopper) AS support, count(DISTINCT session) AS sessions
    FROM clicks
    JOIN query_words USING (query)
    GROUP BY ALL
), click_shares AS (
    SELECT product_index, count(DISTINCT session) / sum(count(DISTINCT session)) OVER () AS share
    FROM clicks
    GROUP BY product_index
), counted_pairs AS (
    SELECT
        word AS source, id AS target, support, sessions,
        sessions / sum(sessions) OVER (PARTITION BY word) AS confidence,
        confidence / share AS lift
    FROM word_clicks
    JOIN click_shares USING (product_index)
    JOIN products USING (product_index)
)
SELECT ${COUNTED_EDGE_COLUMNS_SQL}
FROM counted_pairs
FULL JOIN (FROM supplied_links WHERE relation = 'search') USING (source, target);
