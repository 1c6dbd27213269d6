// Count pkgraph's Order and Customer nodes, and return the day of the oldest order that has a time.
RETURN COUNT { MATCH (o:Order) WHERE o.pkgraph_key IS NOT NULL } AS order_count,
  COUNT { MATCH (:Customer {pkgraph: true}) } AS customer_count,
  head(COLLECT {
    MATCH (o:Order) WHERE o.time IS NOT NULL AND o.pkgraph
    WITH o.time AS time ORDER BY time LIMIT 1
    RETURN toString(date(time))
  }) AS first_day
