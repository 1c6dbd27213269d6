-- For the pairs with the highest support, the products that have a high lift with both members.
-- inputs: counted_complements, services
CREATE TABLE triple_candidates AS
WITH strong_pairs AS (
    FROM counted_complements
    WHERE lift >= ${MIN_LIFT} AND source NOT IN (SELECT id FROM services) AND target NOT IN (SELECT id FROM services)
), top_pairs AS (
    FROM strong_pairs WHERE source_index < target_index ORDER BY support DESC, source_index, target_index
    LIMIT ${MAX_TRIPLES}
)
SELECT top_pairs.source_index, top_pairs.target_index,
    list(first_pairs.target_index ORDER BY first_pairs.target_index) AS candidates
FROM top_pairs
JOIN strong_pairs AS first_pairs ON first_pairs.source_index = top_pairs.source_index
JOIN strong_pairs AS second_pairs ON second_pairs.source_index = top_pairs.target_index
    AND second_pairs.target_index = first_pairs.target_index
GROUP BY top_pairs.source_index, top_pairs.target_index;
