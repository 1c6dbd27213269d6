-- Every key of a catalog row or a link, with the product that it resolves to, if any.
-- inputs: catalog_keys, link_keys
CREATE VIEW product_keys AS
FROM catalog_keys UNION ALL FROM link_keys;
