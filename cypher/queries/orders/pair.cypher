// Which orders hold these two products, at what attach rate, and what did the pair earn?
// :param {product: "<an id or a title>", other: "<an id or a title>", top: 5}
// `attach_rate` is the share of the first product's orders that contain the other. `revenue` is that of the two products
// in the orders with both, and `order_revenue` that of those whole orders. Both omit the orders that lack a price.
MATCH (p:Product) WHERE p.id = $product OR p.title = $product
MATCH (other:Product) WHERE other.id = $other OR other.title = $other
CALL (p, other) {
  MATCH (p)<-[line:CONTAINS]-(o:Order)-[other_line:CONTAINS]->(other)
  WHERE o.pkgraph
  WITH o, line.quantity * line.price + other_line.quantity * other_line.price AS revenue
  ORDER BY o.time IS NULL, o.time DESC, o.id
  RETURN count(o) AS orders_with_both, count(revenue) AS priced_orders, sum(revenue) AS revenue,
    CASE WHEN count(o.total) > 0 THEN sum(o.total) END AS order_revenue, collect(o.id) AS order_ids
}
WITH *, COUNT { (p)<-[:CONTAINS]-(:Order {pkgraph: true}) } AS product_orders,
  COUNT { (other)<-[:CONTAINS]-(:Order {pkgraph: true}) } AS other_orders
RETURN coalesce(p.title, p.id) AS product, coalesce(other.title, other.id) AS other, product_orders, other_orders,
  orders_with_both,
  CASE WHEN product_orders > 0 THEN round(toFloat(orders_with_both) / product_orders, 4) END AS attach_rate,
  CASE WHEN priced_orders > 0 THEN round(revenue, 2) END AS revenue, round(order_revenue, 2) AS order_revenue,
  priced_orders, order_ids[..toInteger($top)] AS latest_orders
