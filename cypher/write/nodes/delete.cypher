// Delete pkgraph's nodes and its edges on them. A node that still has a user's edge is relabelled PkgFormer, and an
// order or a customer then loses its properties. An order that loses an edge loses its digest, so a load rewrites it.
UNWIND $keys AS key
MATCH (n:{{label}} {{{key}}: key, pkgraph: true})
OPTIONAL MATCH (n)-[r]-(other {pkgraph: true})
WHERE type(r) IN $types OR (type(r) IN ['CONTAINS', 'PLACED'] AND (n:Order OR other:Order))
  OR (type(r) IN ['HAS_TYPE', 'KIND_OF', 'GOES_WITH', 'IN_FAMILY'] AND (n:ProductType|Family OR other:ProductType|Family))
DELETE r
FOREACH (_ IN CASE WHEN other:Order THEN [1] ELSE [] END | REMOVE other.pkgraph_digest)
WITH DISTINCT n
WITH n, EXISTS { (n)--() } AS has_user_edges, n:Order|Customer AS is_personal
FOREACH (_ IN CASE WHEN has_user_edges AND is_personal THEN [1] ELSE [] END | SET n = {pkgraph: true})
FOREACH (_ IN CASE WHEN has_user_edges THEN [1] ELSE [] END | REMOVE n:{{label}} SET n:PkgFormer)
FOREACH (_ IN CASE WHEN has_user_edges THEN [] ELSE [1] END | DELETE n)
