// Which categories go together, by JOIE's prediction? Name a category, or leave it out for the strongest pairs.
// :param {category: "", top: 50}
MATCH (a:Category)-[r:INFERRED_GOES_WITH]->(b:Category)
WHERE $category = '' OR toLower($category) IN [toLower(a.path), toLower(a.name)]
RETURN a.path AS category, b.path AS goes_with, r.score AS score, r.novel AS novel, r.reason AS reason
ORDER BY score DESC, category, goes_with LIMIT toInteger($top)
