// Which products look miscategorised, duplicated or linked to nothing, and which categories sell together?
// :param {top: 10}
// `top` limits each of the four findings separately.
CALL () {
  MATCH (p:Product)-[r:INFERRED_IS_A {rank: 1}]->(c:Category)
  WHERE r.novel AND r.reason STARTS WITH 'looks misplaced'
  RETURN 'miscategorised' AS finding, coalesce(p.title, p.id) AS name,
    'under ' + p.category + ', but fits ' + c.path AS detail, p.id AS id
  ORDER BY r.score DESC, id LIMIT toInteger($top)
  UNION ALL
  MATCH (p:Product)
  WHERE p.title IS NOT NULL AND (p.available OR p.sold_out)
  WITH toLower(p.title) AS title, p.brand AS brand, collect(p) AS duplicates, sum(p.orders) AS orders
  WHERE size(duplicates) > 1
  WITH duplicates, orders ORDER BY orders DESC, title, brand LIMIT toInteger($top)
  WITH duplicates, COLLECT { UNWIND duplicates AS p RETURN p.id ORDER BY p.id } AS ids
  RETURN 'duplicated' AS finding, duplicates[0].title AS name,
    toString(size(ids)) + ' products have this title and brand, such as ' + ids[1] AS detail, ids[0] AS id
  UNION ALL
  MATCH (p:Product)
  WHERE p.available AND p.service IS NULL AND NOT (p)-[:INFERRED_COMPLEMENT]-() AND NOT (p)-[:COMPLEMENT]-()
  RETURN 'linked to nothing' AS finding, coalesce(p.title, p.id) AS name,
    'no complement either way; orders: ' + toString(p.orders) AS detail, p.id AS id
  ORDER BY p.orders DESC, id LIMIT toInteger($top)
  UNION ALL
  MATCH (a:Category)-[r:SELLS_WITH]->(b:Category)
  WHERE a.path < b.path OR NOT (b)-[:SELLS_WITH]->(a)
  RETURN 'sell together' AS finding, a.name + ' and ' + b.name AS name,
    toString(r.support) + ' shoppers, ' + toString(round(r.lift, 1)) + ' times chance' AS detail, a.path AS id
  ORDER BY r.support * log(r.lift) DESC, id, name LIMIT toInteger($top)
}
RETURN finding, name, detail, id
