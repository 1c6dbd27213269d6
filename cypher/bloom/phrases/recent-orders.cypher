// Phrase: recent orders of $product
// The 20 newest orders that contain it, and their customers
MATCH (p:Product)
WHERE toLower(p.title) = toLower($product) OR p.id = $product
MATCH line = (p)<-[:CONTAINS]-(o:Order {pkgraph: true})
WITH line, o ORDER BY o.time IS NULL, o.time DESC LIMIT 20
OPTIONAL MATCH path = (o)<-[:PLACED]-(:Customer)
RETURN line, path
