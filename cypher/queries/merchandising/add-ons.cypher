// Which add-ons belong on my best-selling pages, and where does that differ from what is there now?
// :param {pages: 200, each: 3}
// A hand-picked link counts as an add-on only if an order contains both products, or a rule pins it.
MATCH (p:Product)
WHERE p.orders > 0 AND (p.available OR p.sold_out) AND p.service IS NULL
WITH p ORDER BY p.orders DESC, p.id LIMIT toInteger($pages)
WITH p, coalesce(p.on_page, []) AS current_ids, COLLECT {
  MATCH (p)-[r:INFERRED_COMPLEMENT]->(other:Product)
  WHERE NOT other.id IN coalesce(p.picked_complements, []) OR r.reason STARTS WITH 'pinned'
    OR EXISTS { (p)-[observed:COMPLEMENT]->(other) WHERE observed.support > 0 }
  RETURN other ORDER BY r.rank LIMIT toInteger($each)
} AS suggestions
RETURN coalesce(p.title, p.id) AS page, p.orders AS orders,
  [other IN suggestions | coalesce(other.title, other.id)] AS add_ons,
  [other IN suggestions WHERE NOT other.id IN current_ids | coalesce(other.title, other.id)] AS missing_now,
  COLLECT {
    UNWIND current_ids AS id
    MATCH (other:Product {id: id}) WHERE NOT other IN suggestions
    RETURN coalesce(other.title, other.id)
  } AS there_instead,
  p.id AS id
