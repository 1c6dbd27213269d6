-- The customers that represent many shoppers, such as the walk-in account of a point of sale.
-- inputs: lines, sessions
CREATE TABLE house_accounts AS
WITH customer_totals AS (
    SELECT customer, count(*) AS session_count
    FROM sessions
    WHERE customer IS NOT NULL
    GROUP BY customer
), frequent_customers AS (
    SELECT
        customer,
        session_count / (SELECT count(*) FROM sessions) AS share,
        session_count / (SELECT median(session_count) FROM customer_totals) AS factor
    FROM customer_totals
    WHERE session_count >= ${MIN_HOUSE_ORDERS}
), orders AS (
    SELECT customer, key, sum(hash(product_key)) AS basket_digest, min(time) // ${MICROSECONDS_PER_DAY} AS day
    FROM lines
    JOIN sessions USING (key)
    SEMI JOIN frequent_customers USING (customer)
    WHERE event = 'purchase'
    GROUP BY customer, key
), candidates AS (
    SELECT customer, count(*) AS order_count, any_value(share) > ${MAJORITY_SHARE} AS is_majority
    FROM orders
    JOIN frequent_customers USING (customer)
    GROUP BY customer
    HAVING order_count >= ${MIN_HOUSE_ORDERS} AND count(DISTINCT basket_digest) >= ${MIN_HOUSE_BASKETS} AND (
        is_majority
        OR any_value(share >= ${OUTLIER_SHARE} AND factor >= ${OUTLIER_FACTOR})
        OR (count(DISTINCT day) >= ${MIN_ACTIVE_DAYS} AND count(day) >= ${MIN_DAILY_ORDERS} * count(DISTINCT day))
    )
), product_frequencies AS (
    SELECT customer, count(DISTINCT key) AS product_order_count
    FROM lines
    JOIN sessions USING (key)
    SEMI JOIN candidates USING (customer)
    WHERE event = 'purchase'
    GROUP BY customer, product_key
)
SELECT customer, order_count
FROM candidates
JOIN product_frequencies USING (customer)
GROUP BY ALL
HAVING bool_or(is_majority) OR max(product_order_count) <= ${MAX_REPEAT_SHARE} * order_count;
