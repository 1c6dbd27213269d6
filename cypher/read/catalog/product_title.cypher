// Return the title of the product with this id, unless it was merged into another product.
MATCH (p:Product {id: $id, pkgraph: true})
WHERE p.same_as IS NULL
RETURN p.title AS title
