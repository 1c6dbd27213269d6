// Phrase: bought with $product
// The 20 products in most of its orders, on sale or not. One order joins a pair that has no COMPLEMENT edge
MATCH (p:Product)
WHERE toLower(p.title) = toLower($product) OR p.id = $product
MATCH (p)<-[:CONTAINS]-(o:Order {pkgraph: true})-[:CONTAINS]->(other:Product)
WITH p, other, count(o) AS order_count ORDER BY order_count DESC, other.id LIMIT 20
RETURN coalesce(
  head(COLLECT { MATCH edge_path = (p)-[:COMPLEMENT]->(other) RETURN edge_path }),
  head(COLLECT { MATCH order_path = (p)<-[:CONTAINS]-(:Order {pkgraph: true})-[:CONTAINS]->(other) RETURN order_path LIMIT 1 })
) AS path
