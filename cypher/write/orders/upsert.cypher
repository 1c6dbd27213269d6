// Create or update Order nodes, and delete pkgraph's edges on them. A null removes its property.
UNWIND range(0, size($key) - 1) AS i
MERGE (o:Order {pkgraph_key: $key[i]})
SET o += {
  pkgraph: true, pkgraph_digest: $digest[i], id: $id[i], source: $source[i], time: datetime($time[i]), total: $total[i]
}
WITH o
MATCH (o)-[r:CONTAINS|PLACED]-(:Product|Customer {pkgraph: true})
DELETE r
