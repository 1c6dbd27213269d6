-- The DESCRIBE edges, with the product as `source` and the word as `target`.
-- inputs: product_words, products
CREATE TABLE observed_describe AS
SELECT id AS source, word AS target, count, in_title
FROM product_words
JOIN products USING (product_index);
