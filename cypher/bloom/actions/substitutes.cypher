// Add substitutes
MATCH (p:Product)
WHERE elementId(p) IN $nodes
MATCH path = (p)-[:INFERRED_SUBSTITUTE]->(:Product)
RETURN path LIMIT 1000
