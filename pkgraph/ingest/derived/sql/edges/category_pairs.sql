-- The SELLS_WITH edges: each category's strongest partners.
-- inputs: categories, category_pair_counts
CREATE TABLE category_pairs AS
SELECT source_category.path AS source, target_category.path AS target, support, round(lift, 3) AS lift
FROM category_pair_counts
JOIN categories AS source_category ON source_category.category_index = source_index
JOIN categories AS target_category ON target_category.category_index = target_index
QUALIFY row_number() OVER (PARTITION BY source_index ORDER BY support * ln(lift) DESC, target_index)
    <= ${MAX_PAIRS_PER_CATEGORY};
