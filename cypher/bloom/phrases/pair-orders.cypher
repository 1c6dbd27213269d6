// Phrase: orders with $a and $b
// The 20 newest orders that contain both
MATCH (a:Product)
WHERE toLower(a.title) = toLower($a) OR a.id = $a
MATCH (b:Product)
WHERE toLower(b.title) = toLower($b) OR b.id = $b
MATCH path = (a)<-[:CONTAINS]-(o:Order {pkgraph: true})-[:CONTAINS]->(b)
RETURN path ORDER BY o.time IS NULL, o.time DESC LIMIT 20
