// Phrase: pages that show $product
// The lists that hold a product
MATCH (p:Product)
WHERE toLower(p.title) = toLower($product) OR p.id = $product
MATCH path = (p)<-[r:INFERRED_COMPLEMENT|INFERRED_SUBSTITUTE]-(:Product)
RETURN path ORDER BY r.score DESC LIMIT 50
