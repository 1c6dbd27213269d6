// Who are this product's best customers?
// :param {product: "<an id or a title>", top: 10}
// Ranked by what they paid for it, and then by units. `customer` is a keyed hash, so look `latest_order` up in your shop.
// House accounts are omitted.
MATCH (p:Product) WHERE p.id = $product OR p.title = $product
MATCH (p)<-[line:CONTAINS]-(o:Order)<-[:PLACED]-(c:Customer)
WITH p, c, count(o) AS orders, sum(line.quantity) AS units,
  CASE WHEN count(line.price) > 0 THEN round(sum(line.quantity * line.price), 2) END AS revenue
WHERE c.pkgraph AND c.house_account IS NULL
WITH * ORDER BY revenue IS NULL, revenue DESC, units DESC, orders DESC, c.id LIMIT toInteger($top)
CALL (p, c) {
  MATCH (c)-[:PLACED]->(o:Order) WHERE EXISTS { (o)-[:CONTAINS]->(p) }
  RETURN o AS latest ORDER BY o.time IS NULL, o.time DESC, o.id LIMIT 1
}
RETURN coalesce(p.title, p.id) AS product, orders, units, revenue, latest.id AS latest_order,
  date(latest.time) AS latest_day, c.id AS customer
ORDER BY revenue IS NULL, revenue DESC, units DESC, orders DESC, customer
