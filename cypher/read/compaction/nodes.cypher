// Return every node with its out-degree.
MATCH (n)
RETURN elementId(n) AS id, labels(n) AS labels, properties(n) AS properties, COUNT { (n)-->() } AS degree
