// What goes with the products that are about to launch, and on which existing pages should they appear?
// :param {text: "", top: 40}
// Lists the products with no orders: drafts first, then the most recently loaded. `text` filters by title, brand or
// category. A draft is in no list yet, so `show_on` has the pages that show its closest substitutes.
MATCH (p:Product)
WHERE p.orders = 0 AND p.service IS NULL AND NOT p.retired AND p.same_as IS NULL
  AND (p.available OR p.sold_out OR toLower(p.status) IN ['draft', 'pending', 'unpublished', 'disabled']
    OR (p.published = 'no' AND p.status <> 'archived'))
  AND ($text = '' OR any(field IN [p.title, p.brand, p.category] WHERE toLower(field) CONTAINS toLower($text)))
WITH p, EXISTS { (p)-[:INFERRED_COMPLEMENT]->() } AS has_list
ORDER BY p.available OR p.sold_out, p.load DESC, has_list DESC, p.id LIMIT toInteger($top)
RETURN coalesce(p.title, p.id) AS product,
  COLLECT {
    MATCH (p)-[r:INFERRED_COMPLEMENT]->(other:Product)
    RETURN coalesce(other.title, other.id) ORDER BY r.rank LIMIT 3
  } AS goes_with,
  COLLECT {
    MATCH (p)-[substitute_edges:INFERRED_SUBSTITUTE*0..1]->(similar_product:Product)
    WHERE all(edge IN substitute_edges WHERE edge.rank <= 3)
    MATCH (similar_product)<-[r:INFERRED_COMPLEMENT]-(page:Product)
    WHERE page.orders > 0 AND page <> p
    WITH page, max(r.score * coalesce(substitute_edges[0].score, 1) * log(1 + page.orders)) AS weight
    RETURN coalesce(page.title, page.id) ORDER BY weight DESC, page.id LIMIT 3
  } AS show_on,
  p.status AS status, p.id AS id
