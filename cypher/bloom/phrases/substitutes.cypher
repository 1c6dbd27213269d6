// Phrase: instead of $product
// What to offer in its place
MATCH (p:Product)
WHERE toLower(p.title) = toLower($product) OR p.id = $product
OPTIONAL MATCH path = (p)-[:INFERRED_SUBSTITUTE]->(:Product)
RETURN p, path LIMIT 100
