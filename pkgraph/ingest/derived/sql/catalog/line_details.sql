-- The title and the price that the lines give each product that has no title in the catalog.
-- The title is the one on most sales, and the price is the median of the latest ones, so that neither a misspelling
-- nor a wholesale price decides. A stock adjustment, whose title is a note such as "damaged", gives neither.
-- inputs: catalog_product_nodes, line_keys, lines, sessions
CREATE TABLE line_details AS
WITH untitled_keys AS (
    SELECT key AS product_key, id, nullif(split_part(key, '${NAME_SEPARATOR}', 2), '') AS name
    FROM line_keys
    WHERE id IS NOT NULL AND id NOT IN (SELECT id FROM catalog_product_nodes WHERE title IS NOT NULL)
), adjustments AS (
    -- In a shop that has prices: a session with no customer, all of whose lines have a price of 0.
    SELECT key
    FROM lines
    SEMI JOIN (FROM sessions WHERE customer IS NULL) USING (key)
    WHERE price IS NOT NULL AND EXISTS (FROM lines WHERE price > 0)
    GROUP BY key
    HAVING bool_and(price = 0 AND event = 'purchase')
), described_lines AS NOT MATERIALIZED (
    SELECT
        id, coalesce(title, name) AS title, price, coalesce(time, 0) AS time,
        event = 'purchase' AND quantity > 0 AND coalesce(price > 0, true) AS is_sale,
        key IN (FROM adjustments) AS is_adjustment
    FROM lines
    JOIN untitled_keys USING (product_key)
), title_counts AS (
    SELECT id, title, countif(is_sale) AS sale_count, count(*) AS line_count, max(time) AS last_time
    FROM described_lines
    WHERE title IS NOT NULL AND NOT is_adjustment
    GROUP BY id, title
), titles AS (
    SELECT id, regexp_replace(arg_max(title, (sale_count, line_count, last_time, title)), '\s+', ' ', 'g') AS title
    FROM title_counts
    GROUP BY id
), totals AS (
    SELECT
        id,
        list_sort(arg_max(price, (time, price), ${PRICE_SAMPLE_SIZE}) FILTER (is_sale AND price IS NOT NULL)) AS prices,
        bool_and(is_adjustment) AS has_only_adjustments
    FROM described_lines
    GROUP BY id
)
SELECT id, title, prices[len(prices) // 2 + 1] AS price, has_only_adjustments
FROM totals
LEFT JOIN titles USING (id);
