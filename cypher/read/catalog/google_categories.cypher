// Return Google's category for each product and variant that is not retired, by the product's primary category.
// The last value is true if a loader generated the variant's id, in which case no feed contains it.
MATCH (p:Product)-[:IS_A {primary: true}]->(:Category)-[r:INFERRED_MAPS_TO {rank: 1}]->(s:StandardCategory {taxonomy: 'google'})
WHERE p.pkgraph
UNWIND [p] + COLLECT { MATCH (v:Variant)-[:VARIANT_OF]->(p) RETURN v } AS item
WITH item, r, s WHERE NOT item.retired AND item.same_as IS NULL
RETURN collect([
  item.id, s.code, r.review,
  item:Variant AND (coalesce(item.platform, '') IN $synthetic_id_platforms
    OR any(suffix IN $synthetic_id_suffixes WHERE item.id ENDS WITH suffix))
]) AS rows
