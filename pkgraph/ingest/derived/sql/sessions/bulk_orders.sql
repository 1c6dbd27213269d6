-- The lines of the oversized orders, with the columns of `baskets`.
-- inputs: duplicate_sessions, oversized_sessions, session_products
CREATE TABLE bulk_orders AS
SELECT * EXCLUDE (query)
FROM session_products
SEMI JOIN oversized_sessions USING (event, session)
WHERE event = 'purchase' AND session NOT IN (SELECT session FROM duplicate_sessions);
