-- One row for each query text in each session, including searches with no click.
-- inputs: indexed_sessions, lines, oversized_sessions
CREATE TABLE search_sessions AS
SELECT
    left(regexp_replace(lower(query), '\s+', ' ', 'g'), ${MAX_QUERY_LENGTH}) AS text,
    session,
    shopper,
    min(time) AS time,
    bool_or(product_key <> '') AS has_click
FROM lines
JOIN indexed_sessions USING (key)
WHERE event = 'search' AND ('search', session) NOT IN (FROM oversized_sessions)
GROUP BY ALL;
