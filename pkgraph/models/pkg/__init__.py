"""The product knowledge graph (PKG) embedding model."""
