-- One row for each order. `digest` changes with any value of its node or edges. Each `cumulative_` column is the size
-- of the subgraph of this order and all newer ones. An order with no time is older than any that has one.
-- inputs: order_lines, sessions
CREATE TABLE order_nodes AS
WITH order_totals AS (
    SELECT
        session,
        any_value(key) AS key,
        any_value(order_number) AS order_number,
        any_value(source) AS source,
        any_value(customer) AS customer,
        any_value(is_house_account) AS is_house_account,
        make_timestamp(min(time)) AS time,
        if(count(price) = count(*), round(fsum(quantity * price), 6), NULL) AS total,
        count(*) AS line_count,
        sum(hash(hash(product_id, round(quantity, 6), round(price, 6)))) AS lines_digest
    FROM order_lines
    GROUP BY session
), ranked_orders AS (
    SELECT *, row_number() OVER (ORDER BY time DESC NULLS LAST, load DESC, length(key) DESC, key DESC) AS recency_rank
    FROM order_totals
    JOIN (SELECT key, load FROM sessions) USING (key)
), customer_orders AS (
    SELECT *, customer NOT NULL AND recency_rank = min(recency_rank) OVER (PARTITION BY customer) AS is_customers_newest
    FROM ranked_orders
)
SELECT
    session, key, source, time, total, customer, line_count,
    if(regexp_full_match(order_number, '[0-9a-f]{32}'), NULL, order_number) AS id,  -- a hash is not an order number
    nullif(is_house_account, false) AS house_account,
    (hash(order_number, time, customer, is_house_account, lines_digest) >> 1)::BIGINT AS digest,
    (sum(line_count) OVER newer_orders)::BIGINT AS cumulative_lines,
    (sum(1 + is_customers_newest::INT) OVER newer_orders)::BIGINT AS cumulative_nodes,
    (sum(line_count + (customer NOT NULL)::INT) OVER newer_orders)::BIGINT AS cumulative_edges
FROM customer_orders
WINDOW newer_orders AS (ORDER BY recency_rank ROWS UNBOUNDED PRECEDING);
