-- One row: whether the catalog is complete, which means that it has the products of most recent lines.
-- Otherwise it is a selection, such as a stock file, and implies nothing about the products that it lacks.
-- inputs: catalog, line_key_matches, lines

-- A variable is a constant to the planner, so a shop whose catalog lacks no titled line skips the scan of `lines`.
SET VARIABLE has_implicit_ids = (SELECT count(implicit_id) > 0 FROM line_key_matches);

CREATE TABLE catalog_coverage AS
WITH latest_line AS (
    SELECT max(time) AS latest_time FROM lines WHERE NOT is_future(time)
), line_counts AS (
    SELECT count(id) AS matched_count, count(implicit_id) AS implicit_count
    FROM lines
    JOIN line_key_matches ON line_key_matches.key = product_key
    CROSS JOIN latest_line
    WHERE getvariable('has_implicit_ids')
        AND coalesce(time > latest_time - ${RECENT_DAYS} * ${MICROSECONDS_PER_DAY}, true)
)
SELECT EXISTS (FROM catalog) AND matched_count >= implicit_count AS is_complete
FROM line_counts;
