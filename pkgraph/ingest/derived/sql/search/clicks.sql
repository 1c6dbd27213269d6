-- The products that were clicked after a search.
-- inputs: interactions
CREATE VIEW clicks AS
SELECT session, shopper, query, product_index, time
FROM interactions
WHERE event = 'search';
