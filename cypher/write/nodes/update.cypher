// Set properties on existing nodes. Nodes that receive the same values share one row of $groups.
UNWIND $groups AS node_group
UNWIND node_group.keys AS node_key
MATCH (n:{{label}} {{{key}}: node_key})
WHERE n.pkgraph
SET n += node_group.properties
