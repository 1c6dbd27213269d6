"""The Neo4j server that pkgraph downloads and runs for a home."""
