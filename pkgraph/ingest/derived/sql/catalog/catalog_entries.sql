-- Each catalog row with its product, current price, sale status and stock status. Unknown stock is NULL, not false.
-- `price` is the sale price while a sale runs.
-- inputs: catalog, catalog_keys
CREATE VIEW catalog_entries AS
SELECT
    product_id AS id,
    catalog.* EXCLUDE (product_id, price),
    catalog_keys.id AS product,
    variant,
    if(sale_price IS NULL, NULL, price) AS regular_price,
    coalesce(if(sale_starts > epoch_us(now()) OR sale_ends <= epoch_us(now()), NULL, sale_price), price) AS price,
    NOT retired AND published IS DISTINCT FROM 'no' AND CASE status_meaning
        WHEN 'variant-only' THEN variant
        WHEN 'draft' THEN false
        WHEN 'not-on-sale' THEN false
        ELSE true
    END AS is_offered,
    CASE
        WHEN status_meaning = 'sold-out' THEN false
        WHEN backorder IS NOT NULL AND stock IS NOT NULL THEN true
        ELSE in_stock
    END AS has_stock
FROM catalog
JOIN catalog_keys ON key = product_id;
