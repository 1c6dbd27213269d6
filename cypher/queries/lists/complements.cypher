// What goes with a product?
// :param {product: "<an id or a title>", top: 10}
MATCH (p:Product)
WHERE p.id = $product OR p.title = $product
MATCH (p)-[r:INFERRED_COMPLEMENT]->(other:Product)
RETURN other.id AS id, other.title AS title, r.score AS score, r.reason AS reason
ORDER BY r.rank LIMIT toInteger($top)
