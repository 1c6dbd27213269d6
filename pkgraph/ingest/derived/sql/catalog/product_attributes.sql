-- The properties of the Product nodes that are not catalog columns. ATTRIBUTE_COLUMNS lists them.
-- inputs: all_baskets, page_links, product_nodes, product_sizes, products, services, supplied_links
CREATE TABLE product_attributes AS
WITH latest_order AS (
    SELECT max(time) AS latest_time FROM all_baskets WHERE event = 'purchase'
), sales AS (
    SELECT
        id,
        count(*) AS orders,
        sum(units) FILTER (time > latest_time - ${RECENT_DAYS} * ${MICROSECONDS_PER_DAY}) AS recent_units
    FROM all_baskets
    JOIN products USING (product_index)
    CROSS JOIN latest_order
    WHERE event = 'purchase'
    GROUP BY id
), shop_picks AS (
    SELECT
        source AS id,
        list_sort(list(target) FILTER (relation = 'complement')) AS picked_complements,
        list_sort(list(target) FILTER (relation = 'substitute')) AS picked_substitutes
    FROM supplied_links
    WHERE list_contains(string_split(origin, '|'), '${SHOP_ORIGIN}')
    GROUP BY source
), page_complements AS (
    SELECT id, list(target ORDER BY position, target) AS on_page
    FROM (
        SELECT id, target, min(position) AS position
        FROM page_links
        WHERE slot IN ${COMPLEMENT_SLOTS} AND target IS NOT NULL
        GROUP BY ALL
    )
    GROUP BY id
)
SELECT
    id, service, coalesce(orders, 0) AS orders, recent_units, sizes, sold_out_sizes,
    coalesce(on_page, picked_complements) AS on_page, picked_complements, picked_substitutes
FROM (SELECT id FROM product_nodes)
LEFT JOIN services USING (id)
LEFT JOIN sales USING (id)
LEFT JOIN product_sizes USING (id)
LEFT JOIN shop_picks USING (id)
LEFT JOIN page_complements USING (id);
