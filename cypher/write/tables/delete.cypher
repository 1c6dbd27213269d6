MATCH (part:PkgTable)
WHERE part.key STARTS WITH $name + '#'
DELETE part
