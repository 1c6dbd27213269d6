-- The sessions that have too many products of one event type to be evidence for a pair.
-- inputs: session_products
CREATE TABLE oversized_sessions AS
SELECT event, session
FROM session_products
GROUP BY ALL
HAVING count(*) > ${MAX_BASKET_SIZE};
