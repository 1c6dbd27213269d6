-- The analytics sessions that record an order which an order file has too.
-- inputs: indexed_sessions, lines, sessions

-- A variable is a constant to the planner, so a shop with no analytics sessions skips the scan of `lines`.
SET VARIABLE has_analytics_sessions = (SELECT EXISTS (FROM sessions WHERE ${IS_ANALYTICS_SESSION_SQL}));

CREATE TABLE duplicate_sessions AS
SELECT session
FROM indexed_sessions
WHERE getvariable('has_analytics_sessions') AND ${IS_ANALYTICS_SESSION_SQL} AND ltrim(order_id, '#') IN (
    SELECT unnest([ltrim(order_id, '#'), session_number(key)])
    FROM sessions
    WHERE NOT ${IS_ANALYTICS_SESSION_SQL} AND key IN (SELECT key FROM lines WHERE event = 'purchase')
);
