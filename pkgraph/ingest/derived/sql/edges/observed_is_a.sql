-- The IS_A edges from products to categories.
-- inputs: product_categories, products
CREATE TABLE observed_is_a AS
SELECT id AS source, path AS target, "primary"
FROM product_categories
JOIN products USING (product_index);
