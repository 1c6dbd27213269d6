"""Training on several workers."""

import subprocess
import sys

import pytest

from pkgraph.models.checkpoint import read_checkpoint
from pkgraph.relations import SESSION_RELATIONS
from tests.support.shops import compute_precision, generate_planted_shop

TORCHRUN_ARGUMENTS = [
    *("-m", "torch.distributed.run", "--nproc-per-node=2"),
    *("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"),
]
TRAIN_ARGUMENTS = ["-m", "pkgraph", "train", "--model", "pkg", "--set", "max_examples=80000", "--format", "csv"]


def train_and_evaluate(shop, truth, launcher_arguments):
    """Return the validation MRR of complements, and the lower precision of the two session relations."""
    process = subprocess.run([sys.executable, *launcher_arguments, *TRAIN_ARGUMENTS], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert process.stdout.count("complement") == 1, "only rank 0 prints the summary"
    shop.complete(SESSION_RELATIONS)
    precision = min(compute_precision(shop.export(relation), truth[relation]) for relation in SESSION_RELATIONS)
    return read_checkpoint(shop.home.model_path).metadata.validation_mrr["complement"], precision


def test_two_workers_match_single_worker_quality(shop):
    planted_shop = generate_planted_shop()
    shop.load(*planted_shop.tables)
    distributed_mrr, distributed_precision = train_and_evaluate(shop, planted_shop.truth, TORCHRUN_ARGUMENTS)
    single_worker_mrr, single_worker_precision = train_and_evaluate(shop, planted_shop.truth, [])
    assert distributed_mrr != single_worker_mrr
    assert distributed_mrr == pytest.approx(single_worker_mrr, rel=0.05)
    assert distributed_precision >= single_worker_precision - 0.03
    assert distributed_precision > 0.9
