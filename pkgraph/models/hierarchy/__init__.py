"""Embeddings of a hierarchy: Poincaré points and boxes."""
