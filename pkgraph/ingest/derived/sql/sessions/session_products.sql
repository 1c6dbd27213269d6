-- One row for each event type, session, query and product. Void orders and fully returned products are excluded.
-- `units` is net of credits, and `price` is the mean price of the units that were sold.
-- inputs: credited_purchases, lines, resolved_lines

-- A few future times are data entry errors. If most times are in the future, the system clock is wrong.
SET VARIABLE is_clock_correct = (SELECT coalesce(avg(is_future(time)::INT) < 0.5, true) FROM lines);

CREATE TABLE session_products AS
WITH totals AS (
    SELECT
        event, session, shopper, query, product_index,
        min(time) FILTER (NOT (is_future(time) AND getvariable('is_clock_correct'))) AS time,
        round(sum(quantity), ${QUANTITY_DECIMALS}) AS units,
        round(weighted_avg(if(quantity > 0, price, NULL), quantity), ${PRICE_DECIMALS}) AS price,
        bool_and(promotion IS NOT NULL) AS promoted,
        any_value(load) AS load
    FROM resolved_lines
    WHERE event <> 'purchase' OR status IS NULL
    GROUP BY ALL
)
SELECT totals.* REPLACE (if(event = 'purchase', coalesce(net_units, units), units) AS units)
FROM totals
LEFT JOIN credited_purchases USING (session, product_index)
WHERE event <> 'purchase' OR coalesce(net_units, units) > 0;
