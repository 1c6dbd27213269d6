-- The edges from each variant to its product.
-- inputs: catalog_keys
CREATE TABLE variant_parents AS
SELECT key AS source, id AS target
FROM catalog_keys
WHERE variant;
