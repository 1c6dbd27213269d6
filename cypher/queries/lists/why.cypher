// Why is this shown with that, how many orders say so, and how do I stop it for good?
// :param {product: "<the page's id or title>", other: ""}
// With `other` blank, it explains all of the page's lists. To stop a pair, add `to_stop` to rules.toml.
// A pair that has no COMPLEMENT edge is counted from the orders. `pkgraph query why` also names the rule that blocks it.
MATCH (shop:PkgShop)
MATCH (p:Product)
WHERE p.id = $product OR p.title = $product
CALL (p) {
  MATCH (p)-[:INFERRED_COMPLEMENT|INFERRED_SUBSTITUTE|INFERRED_CO_VIEW]->(other:Product)
  WHERE $other = ''
  RETURN other
  UNION
  MATCH (other:Product)
  WHERE $other <> '' AND (other.id = $other OR other.title = $other)
  RETURN other
}
OPTIONAL MATCH (p)-[r:INFERRED_COMPLEMENT|INFERRED_SUBSTITUTE|INFERRED_CO_VIEW]->(other)
OPTIONAL MATCH (p)-[observed:COMPLEMENT]->(other)
CALL (p, other, observed) {
  WITH other WHERE observed IS NULL
  MATCH (other)<-[:CONTAINS]-(o:Order {pkgraph: true})-[:CONTAINS]->(p)
  OPTIONAL MATCH (o)<-[:PLACED]-(customer:Customer {pkgraph: true}) WHERE customer.house_account IS NULL
  RETURN count(o) AS pair_order_count, count(DISTINCT coalesce(customer, o)) AS shopper_count
}
WITH *, [id IN [p.id, other.id] | '"' + replace(replace(id, '\\', '\\\\'), '"', '\\"') + '"'] AS quoted_ids,
  CASE WHEN pair_order_count > 0 THEN round(1.0 * pair_order_count * shop.orders / p.orders / other.orders, 3) END AS counted_lift
RETURN coalesce(p.title, p.id) AS page, coalesce(other.title, other.id) AS shown,
  coalesce(toLower(substring(type(r), 9)), 'not shown') AS relation, r.rank AS rank, r.score AS score, r.reason AS reason,
  coalesce(observed.sessions, pair_order_count) AS orders_with_both,
  coalesce(observed.support, shopper_count) AS shoppers, coalesce(observed.lift, counted_lift) AS lift,
  '[[block]]\non_product = ' + quoted_ids[0] + '\nproduct = ' + quoted_ids[1] AS to_stop, other.id AS id
ORDER BY relation, rank
