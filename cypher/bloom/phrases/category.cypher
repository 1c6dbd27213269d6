// Phrase: best sellers in $category
// A category, its best sellers, and their first complements
MATCH category_path = (:Category {name: $category})<-[:IS_A*1..6]-(p:Product)
WHERE p.available AND p.service IS NULL
WITH category_path, p ORDER BY p.orders DESC LIMIT 20
OPTIONAL MATCH path = (p)-[:INFERRED_COMPLEMENT {rank: 1}]->(:Product)
RETURN category_path, path
