// Count the products, other than retired ones, that are directly in each category.
MATCH (c:Category {pkgraph: true})
WITH c, COUNT { (c)<-[:IS_A]-(p:Product) WHERE NOT p.retired } AS products ORDER BY c.path
RETURN collect([c.path, products]) AS rows
