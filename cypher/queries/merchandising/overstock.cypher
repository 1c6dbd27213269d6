// Which overstocked items can honestly ride along with a bestseller?
// :param {bestsellers: 500, min_weeks: 12, min_stock: 10, top: 20}
// An item is overstocked if its stock lasts `min_weeks` at the sales rate of the last four weeks. The pair must be
// published, and bought together more often than chance. Without a COMPLEMENT edge, it is counted from the orders.
MATCH (shop:PkgShop)
MATCH (bestseller:Product)
WHERE bestseller.orders > 0 AND bestseller.available
WITH shop, bestseller ORDER BY bestseller.orders DESC, bestseller.id LIMIT toInteger($bestsellers)
MATCH (bestseller)-[r:INFERRED_COMPLEMENT]->(item:Product)
WHERE item.stock >= $min_stock AND item.stock >= $min_weeks * coalesce(item.recent_units, 0) / 4
OPTIONAL MATCH (bestseller)-[observed:COMPLEMENT]->(item)
CALL (bestseller, item, observed) {
  WITH item WHERE observed IS NULL
  MATCH (item)<-[:CONTAINS]-(o:Order {pkgraph: true})-[:CONTAINS]->(bestseller)
  OPTIONAL MATCH (o)<-[:PLACED]-(customer:Customer {pkgraph: true}) WHERE customer.house_account IS NULL
  RETURN count(o) AS pair_order_count, count(DISTINCT coalesce(customer, o)) AS shopper_count
}
WITH item, bestseller, r, coalesce(observed.support, shopper_count) AS support,
  coalesce(observed.lift >= 2, pair_order_count * shop.orders >= 2 * bestseller.orders * item.orders) AS is_above_chance
WHERE is_above_chance AND support >= 2
WITH item, bestseller, r, support ORDER BY support DESC, bestseller.id
WITH item, head(collect({bestseller: bestseller, reason: r.reason, support: support})) AS top_pair
RETURN coalesce(item.title, item.id) AS overstocked, item.stock AS stock,
  round(item.stock / (item.recent_units / 4), 1) AS weeks_of_stock,
  coalesce(top_pair.bestseller.title, top_pair.bestseller.id) AS rides_with, top_pair.reason AS reason, item.id AS id, top_pair.bestseller.id AS page_id
ORDER BY top_pair.support DESC, id LIMIT toInteger($top)
