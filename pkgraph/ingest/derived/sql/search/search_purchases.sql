-- The products bought after each search: in the same session, or by the same shopper within the attribution window.
-- inputs: interactions, search_sessions
CREATE TABLE search_purchases AS
SELECT DISTINCT text, search_sessions.session, shopper, product_index
FROM search_sessions
JOIN (FROM interactions WHERE event = 'purchase') AS purchases USING (shopper)
WHERE purchases.time - search_sessions.time BETWEEN 0 AND ${ATTRIBUTION_WINDOW_MICROSECONDS}
    OR (purchases.session = search_sessions.session AND purchases.time < search_sessions.time IS NOT true);
