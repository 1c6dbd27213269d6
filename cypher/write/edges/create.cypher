// Each node is looked up once, and the edges refer to the nodes by index.
// A missing node is null at its index, which fails the write.
WITH COLLECT {
  UNWIND range(0, size($sources) - 1) AS i
  OPTIONAL MATCH (n:{{source}} {{{source_key}}: $sources[i]})
  RETURN n ORDER BY i
} AS sources, COLLECT {
  UNWIND range(0, size($targets) - 1) AS i
  OPTIONAL MATCH (n:{{target}} {{{target_key}}: $targets[i]})
  RETURN n ORDER BY i
} AS targets
UNWIND range(0, size($source_indices) - 1) AS i
WITH i, sources[$source_indices[i]] AS a, targets[$target_indices[i]] AS b
CREATE (a){{out}}[:{{type}} {{{values}}}]{{in}}(b)
