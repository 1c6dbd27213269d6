// Which pairs or trios make a bundle, at what attach rate and margin, leaving out those sold only on promotion?
// :param {min_shoppers: 3, min_lift: 2, top: 20}
// `shoppers` counts those who paid full price for every item. `attach_rate` is the share of the first product's orders
// that contain the other items. It measures association, and does not show that a bundle would sell more.
MATCH (a:Product)
WHERE a.orders >= $min_shoppers AND a.available
MATCH (a)-[r:COMPLEMENT]->(b:Product)
WHERE r.support >= $min_shoppers AND coalesce(r.full_price, r.support) >= $min_shoppers AND r.lift >= $min_lift
WITH a, b, r ORDER BY coalesce(r.full_price, r.support) DESC, a.id, b.id LIMIT toInteger(50 * $top)
// Require a published edge, so that stock and rules apply. Each pair keeps the direction with the higher confidence.
WITH a, b, r WHERE b.available AND EXISTS { (a)-[:INFERRED_COMPLEMENT]->(b) }
WITH a, b, r ORDER BY r.confidence DESC, a.id
WITH CASE WHEN a.id < b.id THEN [a, b] ELSE [b, a] END AS pair, head(collect([a, b, r])) AS directed_pair
WITH directed_pair[0] AS a, directed_pair[1] AS b, directed_pair[2] AS r
OPTIONAL MATCH (a)-[:INFERRED_COMPLEMENT]->(c:Product {id: r.third})
WHERE r.with_third >= $min_shoppers
UNWIND [
  {items: [a, b], shoppers: coalesce(r.full_price, r.support), rate: r.confidence},
  {items: [a, b, c], shoppers: r.with_third, rate: toFloat(r.with_third) / a.orders}
] AS bundle
WITH bundle WHERE last(bundle.items) IS NOT NULL
WITH bundle, COLLECT { UNWIND bundle.items AS p RETURN p.id ORDER BY p.id } AS ids ORDER BY bundle.rate DESC
WITH ids, head(collect(bundle)) AS bundle
WITH ids, bundle, reduce(sum = 0.0, p IN bundle.items | sum + p.price) AS price,
  reduce(sum = 0.0, p IN bundle.items | sum + p.cost) AS cost
RETURN [p IN bundle.items | coalesce(p.title, p.id)] AS products, bundle.shoppers AS shoppers,
  round(bundle.rate, 3) AS attach_rate, round(price, 2) AS price, round(price - cost, 2) AS margin, ids
ORDER BY shoppers * size(ids) DESC, ids LIMIT toInteger($top)
