// Create copies of nodes, and return pairs of old and new element id.
UNWIND $nodes AS node
CREATE (n:$(node.labels))
SET n = node.properties
RETURN collect([node.id, elementId(n)]) AS ids
