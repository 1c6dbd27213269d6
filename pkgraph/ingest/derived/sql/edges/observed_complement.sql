-- The counted and the supplied complement pairs. `complement_edges` adds the bundle properties.
-- inputs: products, purchase_pairs, supplied_links
CREATE TABLE observed_complement AS
WITH counted_pairs AS (
    SELECT source_product.id AS source, target_product.id AS target, support, sessions, lift, confidence
    FROM purchase_pairs
    JOIN products AS source_product ON source_product.product_index = source_index
    JOIN products AS target_product ON target_product.product_index = target_index
)
SELECT ${COUNTED_EDGE_COLUMNS_SQL}
FROM counted_pairs
FULL JOIN (FROM supplied_links WHERE relation = 'complement') USING (source, target);
