-- The properties of the Variant nodes.
-- inputs: catalog_entries
CREATE TABLE variant_nodes AS
SELECT * EXCLUDE (product, variant, is_offered, has_stock), is_offered AND coalesce(has_stock, true) AS available
FROM catalog_entries
WHERE variant;
