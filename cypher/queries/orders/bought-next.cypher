// What do customers buy next after this product, and how soon?
// :param {product: "<an id or a title>", next_orders: 1, top: 20}
// Counts each customer's `next_orders` orders after their first with the product. `share` is of the customers who
// ordered again. The product itself, service lines, house accounts and orders with no time are omitted.
OPTIONAL MATCH (p:Product {id: $product})
WITH CASE WHEN p IS NULL THEN head(COLLECT { MATCH (t:Product {title: $product}) RETURN t ORDER BY t.id }) ELSE p END AS p
MATCH (p)<-[:CONTAINS]-(o:Order)<-[:PLACED]-(c:Customer)
WITH p, c, min(o.time) AS first_time
WHERE c.pkgraph AND c.house_account IS NULL
CALL (c, first_time) {
  MATCH (c)-[:PLACED]->(later)
  WITH later, later.time AS time
  WHERE time > first_time
  RETURN later, time ORDER BY time, later.pkgraph_key LIMIT toInteger($next_orders)
}
WITH p, count(DISTINCT c) AS returning_customers,
  collect({customer: c, order: later, days: (time.epochSeconds - first_time.epochSeconds) / 86400.0}) AS visits
UNWIND visits AS visit
WITH p, returning_customers, visit.customer AS c, visit.order AS later, visit.days AS days
MATCH (later)-[:CONTAINS]->(other:Product)
WHERE other <> p
WITH returning_customers, other, c, min(days) AS days
WITH returning_customers, other, count(c) AS customers, percentileCont(days, 0.5) AS median_days
WHERE other.service IS NULL
RETURN coalesce(other.title, other.id) AS bought_next, customers,
  round(toFloat(customers) / returning_customers, 4) AS share, round(median_days, 1) AS median_days, other.id AS id
ORDER BY customers DESC, id LIMIT toInteger($top)
