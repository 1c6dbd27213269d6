"""The training jobs of benchmarks.speed.peers: pkgraph's models, and those of PyKEEN and gensim.

Each time runs from data in memory to a trained model, and excludes evaluation. A peer's time is that of its first
evaluation within 1% of its best quality. pkgraph's time is that of one complete training run, with the smallest
budget in a geometric sequence that reaches the peer's best quality.
"""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from benchmarks.support.complement_recall import ComplementGroundTruth
from pkgraph.config import ModelSettings
from pkgraph.data.request_batch import build_product_requests
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models.hierarchy.poincare import evaluate_reconstruction, fit_poincare_embeddings
from pkgraph.models.pkg.predictor import PKGPredictor
from pkgraph.models.pkg.trainer import PKGTrainer
from pkgraph.models.registry import create_training_config

MIN_RELATIVE_QUALITY = 0.99
MIN_PKG_EXAMPLES = 25_000
PEER_DIMENSIONS = 64
MAX_PYKEEN_EPOCHS = 100
PROD2VEC_EPOCH_COUNTS = (5, 7, 10, 14, 20, 28, 40)
TARGET_MAP = 0.85
POINCARE_DIMENSIONS = 10
POINCARE_EPOCH_RANGE = (10, 640)
GENSIM_EPOCHS_PER_EVALUATION = 5
GENSIM_POINCARE_TIMEOUT_SECONDS = 60

# Training imports these modules on first use, and import time is excluded for every implementation.
import_module("torch._dynamo")
import_module("pkgraph.models.pkg.spectral")


class TrainingResult(NamedTuple):
    """A training time, and the quality in percent that it achieved."""

    seconds: float
    quality: float


def list_budgets(minimum: int, maximum: int) -> list[int]:
    """Return the integers from `minimum` to at most `maximum` in a geometric sequence with ratio sqrt(2)."""
    step_count = int(2 * np.log2(maximum / minimum)) + 1
    return sorted({round(minimum * 2 ** (step / 2)) for step in range(step_count)})


def select_best_result(results: Iterable[TrainingResult], early_stopping_rounds: int) -> TrainingResult:
    """Consume `results` until `early_stopping_rounds` consecutive ones are below the best quality.

    Returns:
        The best quality, with the shortest time that reached MIN_RELATIVE_QUALITY of it.
    """
    history = []
    best_quality = 0.0
    for result in results:
        history.append(result)
        print(f"  {result.seconds:.1f} s: {result.quality:.2f}", flush=True)
        best_quality = max(best_quality, result.quality)
        if all(quality < best_quality for _, quality in history[-early_stopping_rounds:]):
            break
    min_quality = MIN_RELATIVE_QUALITY * best_quality
    return TrainingResult(min(seconds for seconds, quality in history if quality >= min_quality), best_quality)


def measure_pkg(data_directory: Path, target_recall: float) -> TrainingResult:
    """Train the PKG model with increasing `max_examples`, and return the first result that reaches `target_recall`."""
    dataset = build_dataset_from_inputs(*sorted((data_directory / "input").iterdir()))
    ground_truth = ComplementGroundTruth(data_directory)
    device = torch.device("cpu")
    product_ids = dataset.get_ids("product")
    source_ids = pd.Index(ground_truth.source_ids)
    requests = build_product_requests(dataset, "complement", product_ids.get_indexer(source_ids))
    for max_examples in list_budgets(MIN_PKG_EXAMPLES, ModelSettings.max_examples):
        start_time = time.perf_counter()
        settings = create_training_config("pkg", 0, {"max_examples": max_examples}).settings
        checkpoint = PKGTrainer(settings, 0, device).fit(dataset)
        seconds = time.perf_counter() - start_time
        scorer = PKGPredictor(checkpoint, dataset, device).build_scorer(requests)
        scores = torch.addmm(scorer.bias, scorer.sources, scorer.targets.T).numpy()
        recall = ground_truth.compute_matrix_recall(source_ids, product_ids, scores)
        print(f"  {max_examples:,} examples, {seconds:.1f} s: {recall:.2f}", flush=True)
        if recall >= target_recall:
            break
    return TrainingResult(seconds, recall)


def measure_pykeen_complex(data_directory: Path) -> TrainingResult:
    """Train PyKEEN's ComplEx with a full softmax, which converges much faster here than sampled negatives."""
    from pykeen.models import ComplEx
    from pykeen.training import LCWATrainingLoop
    from pykeen.triples import TriplesFactory

    logging.disable(logging.WARNING)
    ground_truth = ComplementGroundTruth(data_directory)
    links = pd.read_parquet(data_directory / "input" / "links.parquet")

    def iterate_results() -> Iterator[TrainingResult]:
        seconds = 0.0
        start_time = time.perf_counter()
        triples = TriplesFactory.from_labeled_triples(links[["source_id", "relation", "target_id"]].to_numpy(str))
        model = ComplEx(
            triples_factory=triples,
            embedding_dim=PEER_DIMENSIONS,
            loss="crossentropy",
            random_seed=0,
            entity_initializer="xavier_normal",
            regularizer=None,
        )
        optimizer = torch.optim.Adam(model.get_grad_params(), lr=0.02)
        loop = LCWATrainingLoop(model=model, triples_factory=triples, optimizer=optimizer)
        product_ids = pd.Index(triples.entity_to_id)
        source_ids = product_ids.intersection(ground_truth.source_ids)
        for epoch in range(1, MAX_PYKEEN_EPOCHS + 1):
            loop.train(triples, epoch, batch_size=512, continue_training=epoch > 1, use_tqdm=False, pin_memory=False)
            seconds += time.perf_counter() - start_time
            with torch.no_grad():
                entity_embeddings = model.entity_representations[0]()
                relation_embedding = model.relation_representations[0]()[triples.relation_to_id["complement"]]
                queries = entity_embeddings[product_ids.get_indexer(source_ids)] * relation_embedding
                scores = (queries @ entity_embeddings.conj().T).real.numpy()
            yield TrainingResult(seconds, ground_truth.compute_matrix_recall(source_ids, product_ids, scores))
            start_time = time.perf_counter()

    return select_best_result(iterate_results(), early_stopping_rounds=2)


def measure_gensim_prod2vec(data_directory: Path) -> TrainingResult:
    """Train gensim's Word2Vec on baskets, from scratch for each epoch count because its learning rate decays."""
    from gensim.models import Word2Vec

    ground_truth = ComplementGroundTruth(data_directory)
    order_lines = pd.read_parquet(data_directory / "input" / "events.parquet").sample(frac=1, random_state=0)
    baskets = order_lines.groupby("session_id")["product_id"].agg(list).tolist()

    def iterate_results() -> Iterator[TrainingResult]:
        for epochs in PROD2VEC_EPOCH_COUNTS:
            start_time = time.perf_counter()
            model = Word2Vec(baskets, vector_size=PEER_DIMENSIONS, sg=1, epochs=epochs, workers=os.cpu_count(), seed=0)
            seconds = time.perf_counter() - start_time
            product_ids = pd.Index(model.wv.index_to_key)
            source_ids = product_ids.intersection(ground_truth.source_ids)
            source_indices = product_ids.get_indexer(source_ids)
            unit_vectors = model.wv.get_normed_vectors()
            cosine_scores = unit_vectors[source_indices] @ unit_vectors.T
            input_output_scores = model.wv.vectors[source_indices] @ model.syn1neg.T
            recall = max(
                ground_truth.compute_matrix_recall(source_ids, product_ids, scores)
                for scores in (cosine_scores, input_output_scores)
            )
            yield TrainingResult(seconds, recall)

    return select_best_result(iterate_results(), early_stopping_rounds=1)


def measure_gensim_poincare(data_directory: Path) -> TrainingResult:
    """Train gensim's Poincaré embeddings until they reach TARGET_MAP or time out.

    gensim uses its default of 10 negatives. With the paper's 50, its first epochs take several minutes.
    """
    from gensim.models.poincare import PoincareModel

    pairs, node_count = _read_closure(data_directory)
    seconds = 0.0
    mean_precision = 0.0
    start_time = time.perf_counter()
    model = PoincareModel(list(map(tuple, pairs.tolist())), POINCARE_DIMENSIONS)
    while mean_precision < TARGET_MAP and seconds < GENSIM_POINCARE_TIMEOUT_SECONDS:
        model.train(GENSIM_EPOCHS_PER_EVALUATION)
        seconds += time.perf_counter() - start_time
        embeddings = torch.tensor(model.kv.vectors[[model.kv.get_index(node) for node in range(node_count)]])
        _, mean_precision = evaluate_reconstruction(embeddings, pairs)
        print(f"  {seconds:.1f} s: {mean_precision:.3f}", flush=True)
        start_time = time.perf_counter()
    return TrainingResult(seconds, 100 * mean_precision)


def measure_pkgraph_poincare(data_directory: Path) -> TrainingResult:
    """Train Poincaré embeddings with increasing epoch counts, and return the first result that reaches TARGET_MAP."""
    pairs, node_count = _read_closure(data_directory)
    for epochs in list_budgets(*POINCARE_EPOCH_RANGE):
        start_time = time.perf_counter()
        generator = torch.Generator().manual_seed(0)
        embeddings = fit_poincare_embeddings(pairs, node_count, POINCARE_DIMENSIONS, epochs, generator)
        seconds = time.perf_counter() - start_time
        _, mean_precision = evaluate_reconstruction(embeddings, pairs)
        if mean_precision >= TARGET_MAP:
            break
    return TrainingResult(seconds, 100 * mean_precision)


def _read_closure(data_directory: Path) -> tuple[torch.Tensor, int]:
    closure = pd.read_csv(data_directory / "mammal_closure.csv")[["id1", "id2"]]
    node_indices, nouns = pd.factorize(closure.to_numpy().ravel())
    return torch.tensor(node_indices).view(-1, 2), len(nouns)
