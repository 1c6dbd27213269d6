// Phrase: products named $text
// The best sellers with this text in their title, and their categories
MATCH (p:Product)
WHERE toLower(p.title) CONTAINS toLower($text) AND NOT p.retired
WITH p ORDER BY p.orders DESC, p.id LIMIT 25
OPTIONAL MATCH path = (p)-[:IS_A]->(:Category)
RETURN p, path
