-- The Product nodes that the catalog defines. `available` is computed only here, and depends on no session.
-- A product with no price, cost or stock of its own takes its variants' value, and `inherited` lists those columns.
-- inputs: catalog_entries
CREATE TABLE catalog_product_nodes AS
WITH variant_totals AS (
    SELECT
        product AS id,
        bool_and(retired) AS is_fully_retired,
        bool_or(is_offered AND has_stock) AS has_variant_in_stock,
        bool_and(NOT is_offered OR has_stock IS false) AS is_fully_sold_out,
        coalesce(min(price) FILTER (is_offered), min(price)) AS price,
        min(cost) FILTER (is_offered) AS cost,
        if(bool_and(stock IS NOT NULL OR NOT is_offered), sum(greatest(stock, 0)) FILTER (is_offered), NULL) AS stock,
        min(load) AS load,
        arg_min(COLUMNS(${VARIANT_COPY_COLUMNS_SQL}), catalog_entries.id)
    FROM catalog_entries
    WHERE variant
    GROUP BY product
), product_rows AS (
    SELECT * EXCLUDE (product, variant), nullif(product, id) AS same_as, 'catalog' AS origin
    FROM catalog_entries
    WHERE NOT variant
    UNION ALL BY NAME
    -- A parent that has no catalog row of its own.
    SELECT
        * EXCLUDE (is_fully_retired, has_variant_in_stock, is_fully_sold_out),
        is_fully_retired AS retired,
        NOT is_fully_retired AS is_offered,
        'variants' AS origin
    FROM variant_totals
    ANTI JOIN catalog_entries USING (id)
), product_statuses AS (
    SELECT
        product_rows.* EXCLUDE (is_offered, has_stock) REPLACE (${INHERITED_VALUES_SQL}),
        is_offered AND same_as IS NULL AS is_on_sale,
        CASE
            WHEN status_meaning = 'sold-out' THEN false
            WHEN has_variant_in_stock THEN true
            WHEN is_fully_sold_out AND NOT is_fully_retired THEN false
            ELSE coalesce(has_stock, true)
        END AS is_stocked,
        nullif([name FOR name IN [${INHERITED_NAMES_SQL}] IF name IS NOT NULL], []) AS inherited
    FROM product_rows
    LEFT JOIN variant_totals USING (id)
)
SELECT
    * EXCLUDE (is_on_sale, is_stocked),
    is_on_sale AND is_stocked AS available,
    is_on_sale AND NOT is_stocked AS sold_out
FROM product_statuses;
