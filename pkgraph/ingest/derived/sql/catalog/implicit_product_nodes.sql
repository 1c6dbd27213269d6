-- The Product nodes that only lines or links define. With no catalog, each of their keys is one.
-- A product that a complete catalog lacks is no longer sold, so it is retired.
-- inputs: catalog, catalog_coverage, line_details, line_keys, product_keys
CREATE TABLE implicit_product_nodes AS
WITH implicit_ids AS (
    SELECT id FROM product_keys WHERE NOT EXISTS (FROM catalog)
    UNION
    SELECT id FROM line_keys WHERE is_implicit OR NOT EXISTS (FROM catalog)
)
SELECT
    id, title, price,
    is_complete OR coalesce(has_only_adjustments, false) AS retired,
    'behaviour' AS origin,
    NOT retired AS available,
    false AS sold_out
FROM implicit_ids
CROSS JOIN catalog_coverage
LEFT JOIN line_details USING (id)
WHERE id IS NOT NULL;
