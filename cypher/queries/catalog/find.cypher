// Which products have this text in their title?
// :param {text: "<part of a title>", top: 20}
MATCH (p:Product)
WHERE toLower(p.title) CONTAINS toLower($text) AND NOT p.retired
RETURN p.id AS id, p.title AS title, p.brand AS brand, p.category AS category
ORDER BY size(p.title), id LIMIT toInteger($top)
