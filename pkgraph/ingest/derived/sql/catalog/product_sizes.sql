-- Each product's sizes that are in stock, and those that are sold out.
-- inputs: catalog_entries, option_sizes
CREATE TABLE product_sizes AS
WITH size_statuses AS (
    SELECT product AS id, size, bool_or(has_stock IS NOT false) AS is_stocked
    FROM catalog_entries
    JOIN option_sizes USING (options)
    WHERE is_offered AND size IS NOT NULL
    GROUP BY ALL
)
SELECT
    id,
    list_sort(list(size) FILTER (is_stocked)) AS sizes,
    list_sort(list(size) FILTER (NOT is_stocked)) AS sold_out_sizes
FROM size_statuses
GROUP BY id;
