-- The COMPLEMENT edges. `full_price` is the support without promoted lines, or NULL in a shop with no promotions.
-- `third` is the product most often bought with both, and `with_third` is the support of that triple.
-- inputs: baskets, counted_complements, frequent_triples, full_price_pairs, observed_complement, products
CREATE TABLE complement_edges AS
SELECT
    observed_complement.*,
    if(
        (SELECT bool_or(promoted) FROM baskets WHERE event = 'purchase'), coalesce(full_price_pairs.support, 0), NULL
    ) AS full_price,
    products.id AS third,
    with_third
FROM observed_complement
LEFT JOIN counted_complements USING (source, target)
LEFT JOIN full_price_pairs USING (source_index, target_index)
LEFT JOIN frequent_triples USING (source_index, target_index)
LEFT JOIN products ON product_index = third_index;
