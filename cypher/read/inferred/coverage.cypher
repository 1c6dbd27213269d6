// Of the products that are on sale or sold out: how many have a list of this type, their orders, and how many stand in one.
MATCH (p:Product)
WHERE p.available OR p.sold_out
WITH p, EXISTS { (p)-[:{{type}}]->() } AS has_list
RETURN count(p) AS products, sum(toInteger(has_list)) AS lists, sum(p.orders) AS orders,
  sum(toInteger(has_list) * p.orders) AS covered_orders, sum(toInteger(EXISTS { (p)<-[:{{type}}]-() })) AS shown
