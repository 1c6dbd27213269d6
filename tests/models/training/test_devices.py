"""Every model with `--device auto` on a GPU, which is emulated unless the machine has one."""

import geoopt  # noqa: F401  # TorchScript must compile its functions before the emulation starts
import numpy as np
import pandas as pd
import pytest
import torch

from pkgraph.api.alignment import Ontology, align
from pkgraph.api.ontology import Graph, Joie, Options, embed_hierarchy
from pkgraph.data import request_batch, sparse
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import lifecycle
from pkgraph.models.registry import MODEL_SPECS, create_training_config
from pkgraph.relations import BASKET
from tests.support.fake_gpu import emulate_gpu
from tests.support.shops import generate_planted_shop

SMALL_SETTINGS = {"max_examples": 6_000, "dimensions": 16, "negatives": 32}
HIERARCHY = pd.DataFrame({"child": list("bcde"), "parent": list("aabb")})


@pytest.fixture(scope="module")
def dataset():
    return build_dataset_from_inputs(*generate_planted_shop().tables)


@pytest.fixture(autouse=True)
def gpu():
    if torch.cuda.is_available():
        yield
        return
    with emulate_gpu() as mode:
        yield
    assert mode.gpu_operation_count


def build_three_requests(dataset, task):
    if task == "search":
        return request_batch.build_search_requests(dataset, ["nouna", "nounb", "nounc traitc"])
    if task == BASKET:
        baskets = sparse.encode_one_hot(np.arange(3), len(dataset.products))
        return request_batch.build_basket_requests(dataset, baskets, np.array([-1, 0, 1]))
    return request_batch.build_product_requests(dataset, task, np.arange(3))


def test_gpu_accepts_cpu_indices_and_scalars():
    result = torch.arange(3, device="cuda")[torch.arange(3)] + torch.tensor(1)
    assert result.device.type == "cuda"
    assert result.cpu().numpy().tolist() == [1, 2, 3]


def test_gpu_rejects_mixed_device_operations():
    cpu_tensor = torch.arange(3)
    gpu_tensor = torch.arange(3, device="cuda")
    for operation in (
        lambda: cpu_tensor + gpu_tensor,
        lambda: cpu_tensor[gpu_tensor],
        lambda: torch.cat([cpu_tensor, gpu_tensor[1:]]),
        lambda: gpu_tensor.index_select(0, cpu_tensor),
        lambda: torch.rand(1, generator=torch.Generator(), device="cuda"),
        lambda: np.asarray(gpu_tensor),
    ):
        with pytest.raises((RuntimeError, TypeError)):
            operation()


@pytest.mark.parametrize("model_name", [spec.name for spec in MODEL_SPECS.values() if spec.uses_torch])
def test_model_trains_and_predicts_on_gpu(dataset, model_name):
    config = create_training_config(model_name, 0, SMALL_SETTINGS, "complement")
    checkpoint = lifecycle.fit_model(dataset, config, "auto")
    if MODEL_SPECS[model_name].can_resume:
        checkpoint = lifecycle.update_model(checkpoint, dataset, config, "auto")
    model = lifecycle.load_model(checkpoint, dataset, "auto")
    for task in model.tasks:
        assert set(model.predict_top_k(build_three_requests(dataset, task), 5)["row"]) == {0, 1, 2}


def test_task_transfer_runs_on_gpu(dataset):
    assert len(lifecycle.measure_task_transfer(dataset, create_training_config("pkg", 0, SMALL_SETTINGS), "auto"))


@pytest.mark.parametrize("model_name", ["poincare", "boxes"])
def test_hierarchy_embedding_trains_on_gpu(model_name):
    assert len(embed_hierarchy(HIERARCHY, model_name, epochs=2))


def test_joie_api_predicts_on_gpu():
    triples = pd.DataFrame({"head": list("wxyz"), "relation": "likes", "tail": list("xyzw")})
    links = pd.DataFrame({"entity": list("wxy"), "concept": list("cde")})
    joie = Joie(Graph(triples, links), hierarchy=HIERARCHY, options=Options(epochs=1))
    results = joie.types(["z"]), joie.complete(triples), joie.classify(triples), joie.ranks(triples), joie.vectors()
    assert all(map(len, results))


def test_alignment_runs_on_gpu():
    paths = [f"{root} > {root} {leaf}" for root in ("tents", "socks", "pegs") for leaf in ("small", "large", "spare")]
    assert len(align(Ontology.from_paths(paths), Ontology.from_paths(paths), one_to_one=True)) == 12
