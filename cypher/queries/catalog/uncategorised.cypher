// Where do the products without a category belong?
// :param {top: 50}
MATCH (p:Product)-[r:INFERRED_IS_A {rank: 1}]->(c:Category)
WHERE NOT EXISTS { (p)-[:IS_A]->() }
RETURN p.id AS id, p.title AS title, c.path AS category, r.score AS score
ORDER BY score DESC, id LIMIT toInteger($top)
