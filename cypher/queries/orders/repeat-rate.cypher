// How many customers buy this product again, and how soon?
// :param {product: "<an id or a title>"}
// `repeat_rate` is the share of its customers who have it in two orders or more. `median_days` is the time from their
// first such order to their second. Orders with no customer, and house accounts, are omitted.
MATCH (p:Product) WHERE p.id = $product OR p.title = $product
CALL (p) {
  MATCH (p)<-[:CONTAINS]-(o:Order)<-[:PLACED]-(c:Customer)
  WITH c, o.time.epochSeconds AS seconds ORDER BY seconds
  WITH c, count(*) AS order_count, collect(seconds) AS times
  WHERE c.pkgraph AND c.house_account IS NULL
  RETURN count(c) AS customers, count(CASE WHEN order_count > 1 THEN c END) AS repeat_customers,
    sum(order_count) AS orders, percentileCont((times[1] - times[0]) / 86400.0, 0.5) AS median_days
}
RETURN coalesce(p.title, p.id) AS product, orders, customers, repeat_customers,
  CASE WHEN customers > 0 THEN round(toFloat(repeat_customers) / customers, 4) END AS repeat_rate,
  round(median_days, 1) AS median_days, p.id AS id
