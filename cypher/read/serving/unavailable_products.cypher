// Return the ids of the products that are out of stock or not on sale, as one record.
MATCH (product:Product)
WHERE product.pkgraph AND NOT coalesce(product.available, false)
RETURN collect(product.id) AS ids
