// Create or update Customer nodes, and link each to its Order nodes.
UNWIND $customers AS customer
MERGE (c:Customer {id: customer.id, pkgraph: true})
SET c.house_account = customer.house_account
WITH c, customer
UNWIND customer.order_keys AS key
MATCH (o:Order {pkgraph_key: key})
CREATE (c)-[:PLACED]->(o)
