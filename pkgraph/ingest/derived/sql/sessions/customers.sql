-- The shopper index of each hashed customer id.
-- inputs: indexed_sessions
CREATE TABLE customers AS
SELECT DISTINCT customer, shopper
FROM indexed_sessions
WHERE customer IS NOT NULL;
