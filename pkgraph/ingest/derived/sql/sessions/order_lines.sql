-- One row for each order and product, net of credits. Oversized orders are included, and void ones are not.
-- `key` identifies the order. `order_number` is the shop's own, which two stores may share.
-- inputs: duplicate_sessions, indexed_sessions, products, session_products, sessions
CREATE VIEW order_lines AS
WITH orders AS (
    SELECT
        key, session,
        coalesce(if(${IS_ANALYTICS_SESSION_SQL}, sessions.order_id, NULL), base_key(key)[strpos(key, ':') + 1:])
            AS order_number,
        split_part(key, ':', 1) AS source,
        sessions.customer,
        sessions.customer IS DISTINCT FROM indexed_sessions.customer AS is_house_account
    FROM sessions
    JOIN indexed_sessions USING (key)
    WHERE session NOT IN (SELECT session FROM duplicate_sessions)
)
SELECT orders.*, time, products.id AS product_id, product_index, units AS quantity, session_products.price
FROM session_products
JOIN orders USING (session)
JOIN products USING (product_index)
WHERE event = 'purchase';
