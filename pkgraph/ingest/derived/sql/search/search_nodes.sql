-- The properties of the Search nodes: the most frequent queries that enough shoppers share.
-- inputs: search_purchases, search_sessions
CREATE TABLE search_nodes AS
WITH search_counts AS (
    SELECT text, count(*) AS searches, count(*) FILTER (has_click) AS clicked FROM search_sessions GROUP BY text
), public_queries AS (
    SELECT text FROM search_sessions GROUP BY text HAVING count(DISTINCT shopper) >= ${MIN_PUBLIC_SHOPPERS}
), purchase_counts AS (
    SELECT text, count(DISTINCT session) AS bought FROM search_purchases GROUP BY text
)
SELECT text, searches, clicked, coalesce(bought, 0) AS bought
FROM search_counts
SEMI JOIN public_queries USING (text)
LEFT JOIN purchase_counts USING (text)
ORDER BY searches DESC, text
LIMIT ${MAX_SEARCH_NODES};
