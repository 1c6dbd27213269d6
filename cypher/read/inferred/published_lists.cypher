// Inferred lists with their names, cut at $top unless it is null.
UNWIND $sources AS key
MATCH (a:{{source}} {{{source_key}}: key})
WITH key, a, COLLECT {
  MATCH (a){{out}}[r:{{type}}]{{in}}(b:{{target}})
  RETURN [r, b] ORDER BY r.rank
} AS list
UNWIND range(0, size(list[..coalesce($top, size(list))]) - 1) AS i
WITH key, a, i, list[i][0] AS r, list[i][1] AS b
RETURN collect([
  key, b.{{target_key}}, i + 1, r.score, r.novel, r.reason, coalesce(a.title, key), coalesce(b.title, b.{{target_key}})
]) AS rows
