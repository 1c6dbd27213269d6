-- The CO_VIEW edges: the counted and the supplied pairs.
-- inputs: products, supplied_links, view_pairs
CREATE TABLE observed_co_view AS
WITH counted_pairs AS (
    SELECT source_product.id AS source, target_product.id AS target, support, sessions, lift, confidence
    FROM view_pairs
    JOIN products AS source_product ON source_product.product_index = source_index
    JOIN products AS target_product ON target_product.product_index = target_index
)
SELECT ${COUNTED_EDGE_COLUMNS_SQL}
FROM counted_pairs
FULL JOIN (FROM supplied_links WHERE relation = 'co_view') USING (source, target);
