MATCH (entry:{{label}})
RETURN properties(entry) AS entry ORDER BY entry.number
