// Return the key, the customer and the edge count of each of pkgraph's orders, as one record.
MATCH (o:Order) WHERE o.pkgraph_key IS NOT NULL
OPTIONAL MATCH (c:Customer {pkgraph: true})-[:PLACED]->(o)
WITH o, c ORDER BY o.time IS NULL, o.time DESC, size(o.pkgraph_key) DESC, o.pkgraph_key DESC
RETURN collect([o.pkgraph_key, c.id, COUNT { (o)-[:CONTAINS|PLACED]-() }]) AS rows
