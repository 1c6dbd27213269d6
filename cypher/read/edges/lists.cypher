// Return the edges of one type for these source nodes, as one record.
UNWIND $sources AS key
MATCH (a:{{source}} {{{source_key}}: key}){{out}}[r:{{type}}]{{in}}(b:{{target}})
WHERE b.pkgraph
RETURN collect([key, b.{{target_key}}{{values}}]) AS rows
