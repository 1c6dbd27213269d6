// If I delist this, is there a real alternative, and which accessories lose their anchor?
// :param {product: "<an id or a title>", min_share: 0.1, top: 10}
// An accessory depends on the product if at least `min_share` of its orders contain both. This measures association,
// and does not show what shoppers would do without the product.
// A pair that has no COMPLEMENT edge is counted from the orders, unless all of them have over 200 products.
MATCH (shop:PkgShop)
MATCH (p:Product)
WHERE p.id = $product OR p.title = $product
CALL (p, shop) {
  MATCH (p)-[r:INFERRED_SUBSTITUTE]->(other:Product)
  RETURN 'alternative' AS role, other, r.score AS strength, r.reason AS evidence
  ORDER BY r.rank LIMIT toInteger($top)
  UNION ALL
  WITH p WHERE NOT EXISTS { (p)-[:INFERRED_SUBSTITUTE]->() }
  RETURN 'no alternative' AS role, p AS other, null AS strength, 'nothing like it is on sale' AS evidence
  UNION ALL
  CALL (p) {
    MATCH (other:Product)-[r:COMPLEMENT]->(p)
    RETURN other, r.sessions AS pair_order_count, r.support AS support
    UNION ALL
    MATCH (p)<-[:CONTAINS]-(o:Order {pkgraph: true})-[:CONTAINS]->(other:Product)
    WITH other, collect(o) AS pair_orders
    WHERE size(pair_orders) >= 2 AND size(pair_orders) >= $min_share * other.orders
    WITH other, pair_orders
    WHERE NOT EXISTS { (other)-[:COMPLEMENT]->(p) } AND any(o IN pair_orders WHERE COUNT { (o)-[:CONTAINS]->() } <= 200)
    UNWIND pair_orders AS o
    OPTIONAL MATCH (o)<-[:PLACED]-(customer:Customer {pkgraph: true}) WHERE customer.house_account IS NULL
    RETURN other, count(o) AS pair_order_count, count(DISTINCT coalesce(customer, o)) AS support
  }
  WITH *, CASE WHEN other.orders > 0 THEN 1.0 * pair_order_count / other.orders END AS confidence
  WHERE confidence >= $min_share AND confidence * shop.orders >= 2 * p.orders AND support >= 2
    AND other.service IS NULL AND NOT other.retired
  RETURN 'loses its anchor' AS role, other, round(confidence, 4) AS strength,
    toString(pair_order_count) + ' of its ' + toString(other.orders) + ' orders hold ' + coalesce(p.title, p.id) AS evidence
  ORDER BY support * confidence DESC, other.id LIMIT toInteger($top)
}
RETURN role, coalesce(other.title, other.id) AS product, other.price AS price, other.orders AS orders, strength, evidence,
  other.id AS id
