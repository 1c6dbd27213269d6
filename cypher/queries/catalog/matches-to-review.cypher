// Which matches to a standard taxonomy need a look? The categories with the most products come first.
// :param {top: 50}
MATCH (c:Category)-[r:INFERRED_MAPS_TO {rank: 1, review: true}]->(s:StandardCategory)
RETURN c.path AS source_id, s.path AS target_id, s.taxonomy AS taxonomy, r.score AS score, r.reason AS reason,
  COUNT { (:Product)-[:IS_A]->(c) } AS products
ORDER BY products DESC, source_id, taxonomy LIMIT toInteger($top)
