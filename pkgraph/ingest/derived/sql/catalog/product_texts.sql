-- The columns of `CatalogKnowledge.catalog`. `options` and `skus` include those of the product's variants, and their ids.
-- inputs: catalog_entries, product_categories, products
CREATE VIEW product_texts AS
WITH paths AS (
    SELECT
        product_index, any_value(path) FILTER ("primary") AS category, list(path ORDER BY NOT "primary", path) AS categories
    FROM product_categories
    GROUP BY product_index
), entries AS (
    SELECT
        product AS id,
        list_sort(list_distinct(flatten(list(string_split(options, ' / '))))) AS options,
        list_sort(list_distinct(flatten(list([sku, if(variant, catalog_entries.id, NULL)])))) AS skus
    FROM catalog_entries
    WHERE NOT retired
    GROUP BY product
)
SELECT
    product_index, id, title, description, brand, paths.category, price, listed, language, translation_group,
    coalesce(categories, []) AS categories,
    coalesce(tags, []) AS tags,
    coalesce(options, []) AS options,
    coalesce(skus, []) AS skus
FROM products
LEFT JOIN paths USING (product_index)
LEFT JOIN entries USING (id);
