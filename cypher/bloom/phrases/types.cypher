// Phrase: type of $product
// Its type, the types that go with it, and its family
MATCH (p:Product)
WHERE p.id = $product OR toLower(p.title) = toLower($product)
OPTIONAL MATCH type = (p)-[:HAS_TYPE]->(:ProductType)-[:GOES_WITH*0..1]->(:ProductType)
OPTIONAL MATCH family = (p)-[:IN_FAMILY]->(:Family)
RETURN p, type, family
