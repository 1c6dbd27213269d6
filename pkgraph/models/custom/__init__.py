"""Models that users write: the graph that they learn from, and the scores that they return."""
