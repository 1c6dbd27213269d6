"""JOIE and Bio-JOIE: joint embeddings of instance graphs and an ontology."""
