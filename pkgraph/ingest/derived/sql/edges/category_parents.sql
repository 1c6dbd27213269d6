-- The edges from each category to its parent.
-- inputs: categories
CREATE TABLE category_parents AS
SELECT path AS source, parent AS target
FROM categories
WHERE parent IS NOT NULL;
