"""Objects that follow the `CustomModel` protocol."""

import pandas as pd


def build_pair_scores(**scores):
    """Return a frame of scores, from keywords such as `AB=0.5` that join two one-letter ids."""
    return pd.DataFrame([(*pair, score) for pair, score in scores.items()], columns=["source_id", "target_id", "score"])


class FixedModel:
    """Returns a fixed output, and records the graphs that it receives."""

    def __init__(self, output, name="fixed"):
        self.output = output
        self.name = name
        self.graphs = []

    def fit_predict(self, graph):
        self.graphs.append(graph)
        return self.output
