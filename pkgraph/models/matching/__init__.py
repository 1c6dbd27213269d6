"""The neural parts of ontology matching: the sentence encoder and the hybrid graph network."""
