"""The diversification of a list by category."""

import numpy as np
import pandas as pd
import pytest

from pkgraph.ranking.diversity import diversify_lists


@pytest.mark.quick
def test_diversified_list_promotes_other_categories():
    lists = pd.DataFrame({"row": 0, "target": range(6), "score": [0.9, 0.8, 0.7, 0.4, 0.3, 0.01]})
    assert diversify_lists(lists, np.array([0, 0, 0, 1, 2, 3]), 4)["target"].tolist() == [0, 3, 4, 1]
