// Return the keys of the nodes that have one of pkgraph's labels but were not written by pkgraph.
MATCH (n:{{label}})
WHERE n.pkgraph IS NULL
RETURN collect(n.{{key}}) AS keys
