-- Each line with its session and its product. A credit has a negative `quantity`, also if the file has a negative price
-- instead. `status` is that of the order, or 'returned' if only this line is void.
-- inputs: disambiguated_keys, indexed_sessions, line_keys, lines, products
CREATE VIEW resolved_lines AS
SELECT
    lines.key, event, session, shopper, query, product_index, time, promotion, indexed_sessions.load,
    if(lines.price < 0, -abs(quantity), quantity) AS quantity,
    abs(lines.price) AS price,
    coalesce(status, if(list_contains(returned, product_key), 'returned', NULL)) AS status
FROM lines
JOIN indexed_sessions USING (key)
JOIN line_keys ON line_keys.key = product_key
LEFT JOIN disambiguated_keys ON disambiguated_keys.key = product_key AND disambiguated_keys.load = lines.load
JOIN products ON products.id = coalesce(line_keys.id, if(time <= after_time, NULL, disambiguated_keys.id));
