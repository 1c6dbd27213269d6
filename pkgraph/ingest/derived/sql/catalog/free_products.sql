-- The products whose every catalog price is 0. Where many are, 0 means that the price is unknown, and none is free.
-- inputs: catalog_entries
CREATE TABLE free_products AS
WITH highest_prices AS (
    SELECT product AS id, max(coalesce(regular_price, price)) AS price FROM catalog_entries GROUP BY product
)
SELECT id
FROM highest_prices
WHERE price = 0 AND (SELECT countif(price = 0) <= ${MAX_FREE_SHARE} * count(price) FROM highest_prices);
