// Return the maximum number of edges of one type that a source node has.
MATCH (a:{{source}})
RETURN coalesce(max(COUNT { (a){{out}}[:{{type}}]{{in}}() }), 0) AS length
