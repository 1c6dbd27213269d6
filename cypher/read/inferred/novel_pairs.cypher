// For each pair of products, whether no observed edge joins them.
UNWIND range(0, size($sources) - 1) AS i
WITH i, $sources[i] AS source, $targets[i] AS target
MATCH (a:Product {id: source}), (b:Product {id: target})
WITH i, NOT EXISTS { (a)-[:COMPLEMENT|CO_VIEW|SUBSTITUTE]-(b) } AS novel ORDER BY i
RETURN collect(novel) AS novel
