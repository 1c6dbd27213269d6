// Count pkgraph's Order and Customer nodes, and their edges.
MATCH (o:Order) WHERE o.pkgraph_key IS NOT NULL
WITH count(o) AS order_count, sum(COUNT { (o)-[:CONTAINS|PLACED]-() }) AS edges
RETURN order_count + COUNT { MATCH (:Customer {pkgraph: true}) } AS nodes, edges
