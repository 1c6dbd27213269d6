// Which good sellers are sold out, and what can I offer instead, at a similar price and in the same size?
// :param {price_within: 0.3, top: 20}
// A product that is sold out in some sizes has a row for each. `instead` is empty if no substitute matches.
MATCH (p:Product)
WHERE p.orders > 0 AND p.service IS NULL AND (p.sold_out OR (p.available AND p.sold_out_sizes IS NOT NULL))
WITH p ORDER BY coalesce(p.recent_units, 0) DESC, p.orders DESC, p.id LIMIT toInteger($top)
UNWIND coalesce(p.sold_out_sizes, [null]) AS missing_size
RETURN coalesce(p.title, p.id) AS product, missing_size AS size, p.orders AS orders, p.price AS price,
  COLLECT {
    MATCH (p)-[r:INFERRED_SUBSTITUTE]->(other:Product)
    WHERE (missing_size IS NULL OR missing_size IN other.sizes)
      AND coalesce(abs(other.price - p.price) <= $price_within * p.price, true)
    RETURN coalesce(other.title, other.id) ORDER BY r.rank LIMIT 3
  } AS instead,
  p.id AS id
