// Show the evidence between these
MATCH (p:Product)
WHERE elementId(p) IN $nodes
MATCH (other:Product)
WHERE elementId(other) IN $nodes AND other <> p
CALL (p, other) {
  MATCH path = (p)-[:COMPLEMENT|CO_VIEW|SUBSTITUTE]->(other)
  RETURN path
  UNION
  WITH p WHERE p.id < other.id AND NOT EXISTS { (p)-[:COMPLEMENT]-(other) }
  MATCH path = (p)<-[:CONTAINS]-(:Order {pkgraph: true})-[:CONTAINS]->(other)
  RETURN path LIMIT 3
}
RETURN path LIMIT 1000
