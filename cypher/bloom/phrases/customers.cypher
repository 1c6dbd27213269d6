// Phrase: best customers of $product
// The 10 customers who ordered it most often, with up to 10 of those orders each
MATCH (p:Product)
WHERE toLower(p.title) = toLower($product) OR p.id = $product
MATCH path = (p)<-[:CONTAINS]-(:Order {pkgraph: true})<-[:PLACED]-(customer:Customer)
WITH customer, collect(path) AS paths ORDER BY size(paths) DESC, customer.id LIMIT 10
UNWIND paths[..10] AS path
RETURN path
