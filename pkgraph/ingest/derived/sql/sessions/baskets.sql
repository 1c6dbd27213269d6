-- The evidence for pairs: each product once among a session's purchases, and once among its views.
-- inputs: duplicate_sessions, interactions
CREATE VIEW baskets AS
SELECT * EXCLUDE (query)
FROM interactions
WHERE event <> 'search' AND session NOT IN (SELECT session FROM duplicate_sessions);
