-- Each product's category paths. The primary one is the first in its catalog cell that is not promotional.
-- inputs: products, supplied_links
CREATE TABLE product_categories AS
WITH memberships AS (
    SELECT product_index, unnest(paths) AS path, generate_subscripts(paths, 1) AS position
    FROM (SELECT product_index, string_split(category, '|') AS paths FROM products)
    UNION ALL
    SELECT product_index, target, NULL
    FROM supplied_links
    JOIN products ON id = source
    WHERE relation = 'is_a'
)
SELECT
    product_index,
    path,
    row_number() OVER (
        PARTITION BY product_index ORDER BY regexp_matches(path, '${PROMOTIONAL_CATEGORY_PATTERN}'), min(position), path
    ) = 1 AS "primary"
FROM memberships
GROUP BY product_index, path;
