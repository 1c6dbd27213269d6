// Which types go with a product's type, why, and how many of their products are available?
// :param {product: "<an id or a title>", top: 20}
MATCH (p:Product)
WHERE p.id = $product OR p.title = $product
MATCH (p)-[:HAS_TYPE]->(type:ProductType)-[r:GOES_WITH]->(other:ProductType)
WITH DISTINCT type, r, other
RETURN type.name AS type, other.name AS goes_with, r.strength AS strength,
  COUNT { (other)<-[:HAS_TYPE]-(:Product {available: true}) } AS products, r.reason AS reason
ORDER BY CASE strength WHEN 'needed' THEN 1 WHEN 'useful' THEN 2 ELSE 3 END, goes_with LIMIT toInteger($top)
