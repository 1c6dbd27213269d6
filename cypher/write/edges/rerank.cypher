// Change the ranks of existing edges. $new_ranks[i] has the new rank for each old rank of source i, or 0 to delete.
UNWIND range(0, size($sources) - 1) AS i
WITH $sources[i] AS key, $new_ranks[i] AS new_ranks
MATCH (:{{source}} {{{source_key}}: key}){{out}}[r:{{type}}]{{in}}(b:{{target}})
WITH r, b, coalesce(new_ranks[r.rank - 1], 0) AS new_rank
WHERE new_rank <> r.rank AND b.pkgraph
SET r.rank = new_rank
WITH r WHERE new_rank = 0
DELETE r
