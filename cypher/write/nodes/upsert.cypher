// Create or update pkgraph's nodes by key. A node that pkgraph did not write is unchanged.
UNWIND $rows AS row
MERGE (n:{{label}} {{{key}}: row.{{key}}})
ON CREATE SET n.pkgraph = true
WITH n, row WHERE n.pkgraph
SET n += row
