// What can I offer instead of a product?
// :param {product: "<an id or a title>", top: 10}
MATCH (p:Product)
WHERE p.id = $product OR p.title = $product
MATCH (p)-[r:INFERRED_SUBSTITUTE]->(other:Product)
RETURN other.id AS id, other.title AS title, other.price AS price, r.score AS score, r.reason AS reason
ORDER BY r.rank LIMIT toInteger($top)
