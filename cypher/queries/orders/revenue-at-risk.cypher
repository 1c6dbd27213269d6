// How much revenue is at risk from what is sold out?
// :param {days: 28, top: 20}
// `revenue` is what each sold-out product earned in the `days` up to the newest order, and `total_at_risk` is the sum over
// all of them, also beyond `top`. A line with no price counts at the catalog's. `order_revenue` is that of its whole orders.
CALL () {
  MATCH (o:Order) WHERE o.time IS NOT NULL AND o.pkgraph
  RETURN o.time AS newest_time ORDER BY newest_time DESC LIMIT 1
}
WITH newest_time - duration({days: $days}) AS start_time
MATCH (o:Order) WHERE o.time > start_time AND o.pkgraph
WITH o, o.total AS total
MATCH (o)-[line:CONTAINS]->(p)
WITH p, collect(line) AS lines, CASE WHEN count(total) > 0 THEN sum(total) END AS order_revenue
WHERE p.sold_out AND p.service IS NULL
UNWIND lines AS line
WITH p, order_revenue, line.quantity AS quantity, line.quantity * coalesce(line.price, p.price) AS amount
WITH p, order_revenue, count(*) AS orders, sum(quantity) AS units,
  CASE WHEN count(amount) > 0 THEN sum(amount) END AS revenue
ORDER BY revenue IS NULL, revenue DESC, units DESC, p.id
WITH CASE WHEN count(revenue) > 0 THEN sum(revenue) END AS total_at_risk,
  collect({product: p, orders: orders, units: units, revenue: revenue, order_revenue: order_revenue}) AS rows
UNWIND rows[..toInteger($top)] AS row
RETURN coalesce(row.product.title, row.product.id) AS product, row.orders AS orders, row.units AS units,
  round(row.revenue, 2) AS revenue, round(row.order_revenue, 2) AS order_revenue,
  round(total_at_risk, 2) AS total_at_risk, row.product.id AS id
