// Phrase: sold out best sellers
// Sold-out products with what can stand in for them
MATCH (p:Product {sold_out: true})
WITH p ORDER BY p.orders DESC LIMIT 15
OPTIONAL MATCH path = (p)-[r:INFERRED_SUBSTITUTE]->(:Product)
WHERE r.rank <= 3
RETURN p, path
