-- The purchases, views and search clicks of the sessions that are not oversized.
-- inputs: oversized_sessions, session_products
CREATE VIEW interactions AS
FROM session_products
ANTI JOIN oversized_sessions USING (event, session);
