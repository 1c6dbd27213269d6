// Phrase: standard category of $category
// Its best match in each standard taxonomy
MATCH path = (:Category {name: $category})-[:INFERRED_MAPS_TO {rank: 1}]->(:StandardCategory)
RETURN path
