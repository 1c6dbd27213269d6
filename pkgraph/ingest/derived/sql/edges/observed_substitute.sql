-- The SUBSTITUTE edges, which are only supplied and never counted.
-- inputs: supplied_links
CREATE TABLE observed_substitute AS
SELECT source, target, 0::BIGINT AS support, records AS supplied, weight, origin
FROM supplied_links
WHERE relation = 'substitute';
