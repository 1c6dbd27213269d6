"""Neo4j access: the client, the schema, the managed server, and all reads and writes of the graph."""
