// Add complements
MATCH (p:Product)
WHERE elementId(p) IN $nodes
MATCH path = (p)-[:INFERRED_COMPLEMENT]->(:Product)
RETURN path LIMIT 1000
