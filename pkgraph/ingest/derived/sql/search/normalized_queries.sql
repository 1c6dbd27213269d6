-- The distinct normalized queries. `query` is the query index, in alphabetical order.
-- inputs: normalized_clicks
CREATE TABLE normalized_queries AS
SELECT (row_number() OVER (ORDER BY text) - 1)::INT AS query, text
FROM (SELECT DISTINCT text FROM normalized_clicks);
