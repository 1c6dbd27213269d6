// Phrase: categories that go with $category
// The categories that JOIE predicts to be bought with this one
MATCH path = (:Category {name: $category})-[:INFERRED_GOES_WITH]->(:Category)
RETURN path
