// Phrase: complements of $product
// What to show with a product
MATCH (p:Product)
WHERE toLower(p.title) = toLower($product) OR p.id = $product
OPTIONAL MATCH path = (p)-[:INFERRED_COMPLEMENT]->(:Product)
RETURN p, path LIMIT 100
