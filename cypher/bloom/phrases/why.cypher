// Phrase: why $a with $b
// The edges between two products, and the orders, products and categories that join them
MATCH (a:Product)
WHERE toLower(a.title) = toLower($a) OR a.id = $a
MATCH (b:Product)
WHERE toLower(b.title) = toLower($b) OR b.id = $b
CALL (a, b) {
  MATCH path = (a)-[:COMPLEMENT|CO_VIEW|SUBSTITUTE|INFERRED_COMPLEMENT|INFERRED_CO_VIEW|INFERRED_SUBSTITUTE]->(b)
  RETURN path
  UNION
  MATCH path = (a)<-[:CONTAINS]-(o:Order {pkgraph: true})-[:CONTAINS]->(b)
  RETURN path ORDER BY o.time IS NULL, o.time DESC LIMIT 8
  UNION
  MATCH path = (a)-[x:COMPLEMENT|CO_VIEW]->(:Product)-[y:COMPLEMENT|CO_VIEW]->(b)
  RETURN path ORDER BY x.support * y.support DESC LIMIT 8
  UNION
  MATCH path = (a)-[:IS_A]->(:Category)-[:SELLS_WITH*0..1]->(:Category)<-[:IS_A]-(b)
  RETURN path
}
RETURN path LIMIT 100
