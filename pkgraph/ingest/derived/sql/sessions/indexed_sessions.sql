-- Each session with its `session` index and `shopper` index. A house account's sessions are separate shoppers.
-- No index depends on the hashing key: sessions with a hashed key are ordered by content, and a shopper's index is
-- that of their first session.
-- inputs: house_accounts, lines, sessions
CREATE TABLE indexed_sessions AS
WITH session_digests AS (
    SELECT
        key,
        any_value(customer) AS customer,
        min(time) AS first_time,
        sum(hash(product_key, event, time, query)) AS digest
    FROM lines
    JOIN (FROM sessions WHERE regexp_matches(key, ':[0-9a-f]{32}')) USING (key)
    GROUP BY key
), sort_keys AS (
    SELECT key, first_time, digest, sum(digest) OVER (PARTITION BY coalesce(customer, key)) AS shopper_digest
    FROM session_digests
), ordered_sessions AS (
    SELECT
        sessions.* EXCLUDE (exports)
            REPLACE (if(customer IN (SELECT customer FROM house_accounts), NULL, customer) AS customer),
        (row_number() OVER (ORDER BY first_time, digest, shopper_digest, key) - 1)::INT AS session
    FROM sessions
    LEFT JOIN sort_keys USING (key)
)
SELECT *, min(session) OVER (PARTITION BY coalesce(customer, key)) AS shopper
FROM ordered_sessions;
