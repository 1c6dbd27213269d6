// Phrase: order number $order
// An order with its products and its customer
MATCH path = (:Order {id: $order, pkgraph: true})-[:CONTAINS|PLACED]-()
RETURN path LIMIT 1000
