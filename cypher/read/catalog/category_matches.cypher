// Return all edges of one type from a shop category to a standard category.
MATCH (c:Category)-[r:{{type}}]->(s:StandardCategory)
WHERE c.pkgraph AND s.pkgraph
RETURN collect([c.path, s.key, s.taxonomy, s.path, s.code, r.rank, r.score, r.review, r.reason]) AS rows
