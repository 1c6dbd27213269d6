"""Record the checkpoints and the scores in this directory with the code of release 0.1.0.

    PYTHONPATH=<source tree of 0.1.0> python tests/models/format_1/record.py

The modules of that release are imported by name, since they do not exist in this source tree.
"""

import tempfile
from importlib import import_module

import numpy as np
import pandas as pd
from inputs import BACKUP_MODEL, SCORES_PATH, generate_tables, get_checkpoint_path

# One model for each layout of arrays.
MODEL_NAMES = (BACKUP_MODEL, "evidence", "pkg", "p-companion", "joie", "transh", "transr", "transd", "conve", "fm")
SETTINGS = {"dimensions": 4, "max_examples": 20_000, "negatives": 8}
PRODUCT_IDS = ["p0", "p7", "p20", "p35"]
QUERIES = ["thing7", "kind3 thing9"]
LIST_LENGTH = 3

intake = import_module("pkgraph.facts.intake")
models = import_module("pkgraph.api.models")
questions = import_module("pkgraph.facts.questions")
saved = import_module("pkgraph.saved")
settings = import_module("pkgraph.settings")
sparse = import_module("pkgraph.facts.sparse")
updating = import_module("pkgraph.api.updating")


def train_checkpoint(dataset, model_name, path):
    config = settings.Training.parse(model_name, 0, SETTINGS)
    checkpoint = models.fit(dataset, config, "cpu")
    timestamp = "2026-02-01T00:00:00Z"
    checkpoint.about.update(
        since=timestamp, amounts=updating.amounts(dataset), tasks=config.tasks, shop="shop", load=1, trained=timestamp
    )
    saved.write(path, checkpoint)


def predict_scores(model, dataset, task):
    product_indices = dataset.ids("product").get_indexer(PRODUCT_IDS)
    if task == "search":
        requests = questions.about_queries(dataset, QUERIES)
    elif task == "basket":
        baskets = sparse.one_hot(product_indices, len(dataset.products))
        requests = questions.about_baskets(dataset, baskets, np.full(len(PRODUCT_IDS), -1))
    else:
        requests = questions.about_products(dataset, task, product_indices)
    predictions = model.top(requests, LIST_LENGTH)
    target_ids = dataset.ids({"describe": "word", "is_a": "category"}.get(task, "product"))
    return pd.DataFrame(
        {
            "task": task,
            "source_id": np.array(QUERIES if task == "search" else PRODUCT_IDS)[predictions["row"]],
            "target_id": target_ids[predictions["target"]],
            "score": predictions["score"].to_numpy(),
        }
    )


def record_scores(temporary_directory):
    dataset = intake.snapshot_of(*generate_tables())
    frames = []
    for model_name in MODEL_NAMES:
        path = get_checkpoint_path(model_name, temporary_directory)
        if model_name != BACKUP_MODEL:
            train_checkpoint(dataset, model_name, path)
        model = models.load(saved.read(path), dataset, "cpu")
        frames += [predict_scores(model, dataset, task).assign(model=model_name) for task in model.tasks]
    pd.concat(frames).to_csv(SCORES_PATH, index=False, float_format="%.7g")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        record_scores(directory)
