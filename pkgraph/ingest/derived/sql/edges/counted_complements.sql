-- The observed complement pairs that an order contains, with the product indices `source_index` and `target_index`.
-- inputs: observed_complement, products
CREATE TABLE counted_complements AS
SELECT source_product.product_index AS source_index, target_product.product_index AS target_index, source, target,
    support, lift
FROM observed_complement
JOIN products AS source_product ON source_product.id = source
JOIN products AS target_product ON target_product.id = target
WHERE support > 0;
