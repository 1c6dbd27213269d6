"""Ontology matching: text similarity, neighbor features and match selection."""
