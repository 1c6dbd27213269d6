// Return one page of nodes. One record of collected rows is read many times faster than one record per row.
// The property names are a parameter, since planning is slow with many literal names.
MATCH (n:{{label}})
WHERE n.{{key}} > $after AND n.pkgraph
WITH n ORDER BY n.{{key}} LIMIT $limit
RETURN collect([name IN $names | n[name]]) AS rows
