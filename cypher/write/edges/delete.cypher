// Delete the edges of one type from these source nodes to pkgraph's own nodes.
UNWIND $sources AS key
MATCH (:{{source}} {{{source_key}}: key}){{out}}[r:{{type}}]{{in}}(b:{{target}})
WHERE b.pkgraph
DELETE r
