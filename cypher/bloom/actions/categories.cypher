// Add categories
MATCH (p:Product)
WHERE elementId(p) IN $nodes
MATCH path = (p)-[:IS_A*1..10]->(:Category)
RETURN path LIMIT 1000
