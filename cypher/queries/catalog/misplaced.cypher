// Which products look filed under the wrong category?
// :param {top: 50}
MATCH (p:Product)-[r:INFERRED_IS_A {rank: 1}]->(c:Category)
WHERE r.reason STARTS WITH 'looks misplaced'
RETURN p.id AS id, p.title AS title, p.category AS filed_under, c.path AS proposed, r.score AS score
ORDER BY score DESC, id LIMIT toInteger($top)
