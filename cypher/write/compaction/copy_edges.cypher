// Create edges between copied nodes. Element ids are stable, since nothing is deleted from the copy.
UNWIND $edges AS edge
MATCH (a) WHERE elementId(a) = edge[0]
MATCH (b) WHERE elementId(b) = edge[1]
CREATE (a)-[r:$($type)]->(b)
SET r = edge[2]
