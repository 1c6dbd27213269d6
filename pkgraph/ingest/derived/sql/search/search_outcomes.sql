-- The LED_TO edges. Bestsellers follow every search, so products are ranked by support weighted with log lift.
-- inputs: products, search_nodes, search_purchases, services
CREATE TABLE search_outcomes AS
WITH outcome_counts AS (
    SELECT text, product_index, count(DISTINCT shopper) AS support FROM search_purchases GROUP BY text, product_index
), outcome_lifts AS (
    SELECT
        text, product_index, support,
        support / sum(support) OVER (PARTITION BY text)
            / (sum(support) OVER (PARTITION BY product_index) / sum(support) OVER ()) AS lift
    FROM outcome_counts
)
SELECT text AS source, id AS target, support
FROM outcome_lifts
SEMI JOIN search_nodes USING (text)
JOIN products USING (product_index)
ANTI JOIN services USING (id)
QUALIFY row_number() OVER (PARTITION BY text ORDER BY support * ln(greatest(lift, ${MIN_OUTCOME_LIFT})) DESC, id)
    <= ${MAX_OUTCOMES_PER_QUERY};
