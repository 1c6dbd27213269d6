MATCH (part:PkgTable)
WHERE part.key STARTS WITH $name + '#'
RETURN part.bytes AS bytes ORDER BY part.place
