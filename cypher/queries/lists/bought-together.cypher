// Which pairs do the most shoppers buy together, well above chance?
// :param {min_lift: 3, top: 20}
MATCH (a:Product)-[r:COMPLEMENT]->(b:Product)
WHERE r.lift >= toFloat($min_lift) AND a.id < b.id AND a.service IS NULL AND b.service IS NULL
RETURN a.id AS first_id, a.title AS first, b.id AS second_id, b.title AS second, r.support AS shoppers, r.lift AS lift
ORDER BY shoppers DESC, first_id, second_id LIMIT toInteger($top)
