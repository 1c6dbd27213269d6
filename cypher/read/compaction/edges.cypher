// Return the outgoing edges of the nodes with these element ids.
UNWIND $ids AS id
MATCH (a)-[r]->(b) WHERE elementId(a) = id
RETURN collect([type(r), id, elementId(b), properties(r)]) AS edges
