// Phrase: lists of $product
// Its first five complements and substitutes
MATCH (p:Product)
WHERE toLower(p.title) = toLower($product) OR p.id = $product
OPTIONAL MATCH path = (p)-[r:INFERRED_COMPLEMENT|INFERRED_SUBSTITUTE]->(:Product)
WHERE r.rank <= 5
RETURN p, path
