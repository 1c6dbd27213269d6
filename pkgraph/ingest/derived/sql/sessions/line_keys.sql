-- Each product key on a line, with its product if it has exactly one. `is_implicit` marks a product that the catalog
-- lacks. A name is private if no product has it and too few shoppers' lines do, as with a custom line.
-- inputs: catalog, catalog_coverage, line_key_matches, lines, sessions
CREATE TABLE line_keys AS
WITH unmatched_names AS (
    SELECT key
    FROM line_key_matches
    CROSS JOIN catalog_coverage
    WHERE (is_complete AND implicit_id IS NOT NULL) OR (
        contains(key, '${NAME_SEPARATOR}')
        AND if(EXISTS (FROM catalog), id IS NULL, id = split_part(key, '${NAME_SEPARATOR}', 2))
    )
), private_names AS (
    SELECT product_key AS key, true AS is_private
    FROM lines
    JOIN sessions USING (key)
    WHERE product_key IN (FROM unmatched_names)
    GROUP BY product_key
    HAVING count(DISTINCT coalesce(customer, sessions.key)) < ${MIN_PUBLIC_SHOPPERS}
)
SELECT
    key, if(is_private, NULL, coalesce(id, implicit_id)) AS id, ambiguous, coalesce(is_private, false) AS is_private,
    implicit_id IS NOT NULL AS is_implicit
FROM line_key_matches
LEFT JOIN private_names USING (key);
