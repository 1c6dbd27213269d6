-- Converts `events` to the plain events table: one row per event, item and event type.
WITH validated_events AS (
    SELECT *,
        CASE
            WHEN name IS NULL THEN 'empty row'
            WHEN name NOT IN ('view_item', 'purchase', 'refund') AND NOT is_search
                THEN 'not a product view, a search or a purchase'
            WHEN name = 'view_item' AND len(items) > 1 THEN 'a list of products, not a view of one'
            WHEN is_search AND search_term IS NULL THEN 'a search whose term is missing or obfuscated'
            WHEN name = 'refund' AND purchase_id IS NULL THEN 'a refund with no transaction id'
            WHEN name = 'purchase' AND purchase_id IS NOT NULL
                AND row_number() OVER (PARTITION BY name, purchase_id ORDER BY len(items) DESC, time, line) > 1
                THEN 'repeats a purchase'
        END AS fault,
        coalesce(user, if(visit_id IS NULL, NULL, max(user) OVER (PARTITION BY visit_id)), visitor) AS customer,
        nullif(
            last(if(is_search, coalesce(search_term, ''), NULL) IGNORE NULLS)
                OVER (PARTITION BY visit_id ORDER BY time, line ROWS UNBOUNDED PRECEDING),
            ''
        ) AS last_search_term
    FROM events
), event_items AS (
    SELECT *, unnest(if(fault IS NULL AND NOT is_search AND len(items) > 0, items, [NULL])) AS item
    FROM validated_events
), event_rows AS (
    SELECT *,
        unnest(CASE
            WHEN fault IS NOT NULL OR is_search THEN ['search']
            WHEN name <> 'view_item' THEN ['purchase']
            WHEN last_search_term IS NULL THEN ['view']
            ELSE ['view', 'search']
        END) AS event
    FROM event_items
)
SELECT
    if(event = 'purchase', coalesce(purchase_id, 'order in ' || visit_id), visit_id) AS session_id,
    if(item IS NULL, handle, null_if_unset(item.item_id)) AS product_id,
    if(item IS NULL, title, null_if_unset(item.item_name)) AS product_name,
    event,
    event_timestamp AS timestamp,
    if(event = 'search' AND fault IS NULL, last_search_term, NULL) AS query,
    if(fault IS NULL, customer, NULL) AS customer_id,
    if(event = 'purchase', order_id, NULL) AS order_id,
    if(fault IS NULL, nullif(visitor, customer), NULL) AS visitor_id,
    CASE name WHEN 'purchase' THEN item.quantity WHEN 'refund' THEN '-' || coalesce(item.quantity, '1') END AS quantity,
    if(event = 'purchase', item.price, NULL) AS price,
    if(name = 'refund' AND item IS NULL, 'refunded', NULL) AS status,
    if(name = 'purchase' AND coalesce(null_if_unset(item.coupon), coupon) IS NOT NULL, 'discount', NULL) AS promotion,
    line,
    fault
FROM event_rows
ORDER BY time, line, product_id, product_name, event DESC
