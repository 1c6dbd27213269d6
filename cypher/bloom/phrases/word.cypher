// Phrase: products for $word
// What a search for a word should find
MATCH path = (:Word {text: toLower($word)})-[:INFERRED_SEARCH]->(:Product)
RETURN path LIMIT 100
