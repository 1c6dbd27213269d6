// Return the ids of pkgraph's Customer nodes that have no order.
MATCH (c:Customer {pkgraph: true})
WHERE NOT EXISTS { (c)-[:PLACED]->(:Order {pkgraph: true}) }
RETURN collect(c.id) AS ids
