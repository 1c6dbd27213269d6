-- The products that models learn. `product_index` is the product index, in order of id.
-- inputs: product_nodes
CREATE TABLE products AS
SELECT
    (row_number() OVER (ORDER BY id) - 1)::INT AS product_index,
    id, title, description, tags, brand, category, price, language, translation_group,
    NOT retired AS listed,
    available
FROM product_nodes
WHERE same_as IS NULL
ORDER BY id;
