-- The clicks, with each query reduced to its vocabulary words.
-- A supplied search link counts as one click after a query of that word, in a session with a negative index.
-- inputs: clicks, products, query_words, supplied_links
CREATE TABLE normalized_clicks AS
WITH query_texts AS (
    SELECT query, string_agg(word, ' ' ORDER BY position) AS text
    FROM query_words
    GROUP BY query
)
SELECT session, shopper, product_index, coalesce(min(time), 0) AS time, text
FROM clicks
JOIN query_texts USING (query)
GROUP BY ALL
UNION ALL
SELECT -row_number() OVER (ORDER BY source, product_index) AS session, session, product_index, coalesce(time, 0), source
FROM supplied_links
JOIN products ON id = target
WHERE relation = 'search';
