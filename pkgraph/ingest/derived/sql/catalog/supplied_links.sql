-- One row for each supplied pair whose endpoints resolve, including the page links that the shop picked.
-- inputs: link_endpoints, links, page_links
CREATE TABLE supplied_links AS
WITH relation_types (relation, source_type, target_type) AS (
    VALUES ${RELATION_TYPES_SQL}
), slot_relations (slot, relation) AS (
    VALUES ${SLOT_RELATIONS_SQL}
), all_links AS (
    FROM links
    UNION ALL BY NAME
    SELECT relation, id AS source_id, target AS target_id, '${SHOP_ORIGIN}' AS origin
    FROM page_links
    JOIN slot_relations USING (slot)
    WHERE own
)
SELECT
    relation,
    source_node.id AS source,
    target_node.id AS target,
    greatest(count(time), 1) AS records,
    max(weight) AS weight,
    min(time) AS time,
    string_agg(DISTINCT origin, '|' ORDER BY origin) AS origin
FROM all_links
JOIN relation_types USING (relation)
JOIN link_endpoints AS source_node ON source_node.key = source_id AND source_node.node_type = source_type
JOIN link_endpoints AS target_node ON target_node.key = target_id AND target_node.node_type = target_type
WHERE (source_node.id <> target_node.id OR source_type <> target_type) AND coalesce(weight, 1) > 0
GROUP BY ALL;
