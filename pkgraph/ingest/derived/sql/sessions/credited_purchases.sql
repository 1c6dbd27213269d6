-- The purchases that a credit note with another order number reduces, with the units that remain.
-- A credit applies to the customer's latest earlier purchase of the product, and any excess to the one before it.
-- inputs: duplicate_sessions, lines, resolved_lines, sessions

-- A variable is a constant to the planner, so a shop with no credits skips the joins.
SET VARIABLE has_credits = (SELECT EXISTS (FROM lines WHERE quantity < 0 OR price < 0));

CREATE TABLE credited_purchases AS
WITH credited_sessions AS (
    SELECT key, customer
    FROM sessions
    WHERE customer IN (SELECT customer FROM sessions SEMI JOIN (FROM lines WHERE quantity < 0 OR price < 0) USING (key))
), movements AS (
    -- A purchase that is marked as refunded is included, so that its credit note does not reduce another purchase.
    SELECT
        customer, product_index, session, sum(quantity) AS units,
        coalesce(min(time), if(sum(quantity) < 0, 'inf', '-inf')::DOUBLE) AS sort_time
    FROM resolved_lines
    JOIN credited_sessions USING (key)
    WHERE getvariable('has_credits') AND event = 'purchase' AND coalesce(status, '') NOT IN ('cancelled', 'failed')
        AND session NOT IN (SELECT session FROM duplicate_sessions)
    GROUP BY customer, product_index, session
), balances AS (
    SELECT *, sum(units) OVER history AS balance, row_number() OVER history AS position
    FROM movements
    WINDOW history AS (PARTITION BY customer, product_index ORDER BY sort_time, units < 0, session)
), remainders AS (
    -- What remains of a purchase is the amount by which the lowest later balance exceeds the balance before it.
    SELECT
        session, product_index, units,
        min(balance) OVER (PARTITION BY customer, product_index ORDER BY position DESC) - (balance - units) AS remainder
    FROM balances
)
SELECT session, product_index, greatest(round(remainder, ${QUANTITY_DECIMALS}), 0) AS net_units
FROM remainders
WHERE net_units < round(units, ${QUANTITY_DECIMALS});
