-- The catalog properties of the Product nodes.
-- inputs: catalog_product_nodes, implicit_product_nodes, line_details
CREATE VIEW product_nodes AS
SELECT node.* REPLACE (${LINE_DETAILS_SQL})
FROM catalog_product_nodes AS node
LEFT JOIN line_details AS details ON details.id = node.id
UNION ALL BY NAME
FROM implicit_product_nodes;
