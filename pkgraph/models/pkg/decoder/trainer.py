"""Training of a neighborhood decoder on requests whose labels come from a later period than their neighborhoods."""

import json
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.loader import DataLoader
from torch_geometric.utils import softmax

from pkgraph.data.sparse import Matrix
from pkgraph.errors import TrainingError
from pkgraph.features.candidates import CandidateFeatures
from pkgraph.models.pkg.decoder.inference import (
    CANDIDATE,
    CANDIDATE_RECALL_KEY,
    EMBEDDING_LOGIT,
    FEATURE_NAMES_KEY,
    SCALER_PREFIX,
    InputScaler,
)
from pkgraph.models.pkg.decoder.neighborhood import Neighborhood, NeighborhoodSampler
from pkgraph.models.pkg.decoder.network import DecoderNetwork
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.models.training.early_stopping import EarlyStopping
from pkgraph.models.training.loop import DIVERGENCE_MESSAGE, has_finite_parameters
from pkgraph.models.training.losses import MASKED_LOGIT
from pkgraph.progress import log_detail

REQUEST = "request"
SUBGRAPH_SIZE = 8  # requests
BATCH_SIZE = 8  # subgraphs
VALIDATION_STRIDE = 10  # every tenth subgraph is held out
EPOCHS = 8
LEARNING_RATE = 4e-3
MESSAGE_LEARNING_RATE = 1.6e-2
WEIGHT_DECAY = 0.05
WARM_UP_FRACTION = 0.15
MAX_LABEL_COUNT = 10  # as in recall at 10, a request with more labels has more weight
# A negative is sampled with the probability BASE + HARDNESS * hardness, with a hardness in [0, 1].
BASE_SAMPLING_RATE = 0.2
HARDNESS_SAMPLING_RATE = 1.2
MIN_PROBABILITY = 1e-30


class SubgraphBuilder:
    """A converter of labeled candidates to PyG graphs. Its first batch determines the features and their scalers.

    Args:
        sampler: The source of the neighborhoods.
        seed: The seed of the negative sampling.

    Attributes:
        feature_names: The candidates' input columns.
        scalers: The scaler of each node type that has features.
        request_count: The number of requests so far.
        retrieved_count: The number of those that retrieved a label.
    """

    def __init__(self, sampler: NeighborhoodSampler, seed: int) -> None:
        self._sampler = sampler
        self._rng = np.random.default_rng(seed)
        self.feature_names: list[str] = []
        self.scalers: dict[str, InputScaler] = {}
        self.request_count = 0
        self.retrieved_count = 0

    def build_subgraphs(self, candidates: CandidateFeatures, labels: Matrix) -> Iterator[HeteroData]:
        """Yield the requests that retrieved one of their `labels`, with those and a sample of the other candidates."""
        is_positive = candidates.is_eligible & (candidates.gather_values(labels) > 0)
        hardness = np.maximum(candidates["pkg.reciprocal_rank"], candidates["heuristic.score/relative"])
        sampling_rates = np.where(is_positive, 1, (BASE_SAMPLING_RATE + HARDNESS_SAMPLING_RATE * hardness).clip(max=1))
        is_sampled = candidates.is_eligible & candidates.compute_request_max(is_positive)
        is_sampled &= self._rng.random(len(candidates)) < sampling_rates
        self.request_count += len(candidates.requests)
        self.retrieved_count += len(np.unique(candidates.rows[is_positive]))
        if not is_sampled.any():
            return
        neighborhood = self._sampler.sample_neighborhood(candidates)
        self.feature_names = self.feature_names or neighborhood.feature_names
        attributes = {
            "x": self._scale_inputs(CANDIDATE, neighborhood.stack_features(self.feature_names)[is_sampled]),
            "embedding_logit": candidates[EMBEDDING_LOGIT][is_sampled],
            "log_weight": -np.log(sampling_rates[is_sampled]),
            "y": (is_positive / labels.getnnz(1).clip(1, MAX_LABEL_COUNT)[candidates.rows])[is_sampled],
        }
        rows = np.unique(candidates.rows[is_sampled], return_inverse=True)[1]
        paths = self._select_paths(neighborhood, is_sampled, rows)
        for first_row in range(0, rows[-1] + 1, SUBGRAPH_SIZE):
            row_range = [first_row, first_row + SUBGRAPH_SIZE]
            start, stop = np.searchsorted(rows, row_range)
            subgraph = HeteroData()
            subgraph[REQUEST].num_nodes = SUBGRAPH_SIZE
            for name, values in attributes.items():
                subgraph[CANDIDATE][name] = torch.tensor(values[start:stop], dtype=torch.float32)
            subgraph[CANDIDATE, REQUEST].edge_index = _build_edges(rows[start:stop] - first_row)
            for path_type, (features, targets, path_rows) in paths.items():
                path_range = slice(*np.searchsorted(path_rows, row_range))
                subgraph[path_type].x = torch.tensor(features[path_range])
                subgraph[path_type, CANDIDATE].edge_index = _build_edges(targets[path_range] - start)
            yield subgraph

    def _select_paths(
        self, neighborhood: Neighborhood, is_sampled: np.ndarray, rows: np.ndarray
    ) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Return the inputs, the sampled candidate and the request of each path that ends at a sampled candidate."""
        sampled_indices = is_sampled.cumsum() - 1
        selected_paths = {}
        for path_type, paths in neighborhood.paths.items():
            mask = is_sampled[paths.candidates]
            targets = sampled_indices[paths.candidates[mask]]
            selected_paths[path_type] = (self._scale_inputs(path_type, paths.features[mask]), targets, rows[targets])
        return selected_paths

    def _scale_inputs(self, node_type: str, values: np.ndarray) -> np.ndarray:
        if node_type not in self.scalers:
            self.scalers[node_type] = InputScaler.from_sample(values)
        return self.scalers[node_type].scale_values(values)


def fit_decoder(
    batches: Iterable[tuple[CandidateFeatures, Matrix]], sampler: NeighborhoodSampler, seed: int, device: torch.device
) -> dict[str, np.ndarray] | None:
    """Train a decoder under a softmax over each request's candidates.

    Args:
        batches: The candidates of requests in random order, and their labels [requests, products].
        sampler: The source of the neighborhoods.
        seed: The random seed.
        device: The device to train on.

    Returns:
        The arrays of a `NeighborhoodDecoder`, or None if too few labels are among the candidates.

    Raises:
        TrainingError: If the training diverges.
    """
    builder = SubgraphBuilder(sampler, seed)
    subgraphs = [subgraph for batch in batches for subgraph in builder.build_subgraphs(*batch)]
    if len(subgraphs) < VALIDATION_STRIDE:
        return None
    with fork_seeded_rng(seed, device):
        # The batches are collated once, since that costs as much as a training step.
        validation_batches = [batch.to(device) for batch in DataLoader(subgraphs[::VALIDATION_STRIDE], BATCH_SIZE)]
        del subgraphs[::VALIDATION_STRIDE]
        train_batches = [batch.to(device) for batch in DataLoader(subgraphs, BATCH_SIZE)]
        network = DecoderNetwork({node_type: len(scaler.means) for node_type, scaler in builder.scalers.items()})
        for path_type, layer in network.messages.items():
            # A type with no training path sends no message, should later data have such paths.
            if not any(len(batch[path_type].x) for batch in train_batches):
                torch.nn.init.constant_(layer.get_parameter("bias"), MASKED_LOGIT)
        _train_network(network.to(device), train_batches, validation_batches)
    return {
        **{name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()},
        **{SCALER_PREFIX + node_type: np.stack(scaler) for node_type, scaler in builder.scalers.items()},
        CANDIDATE_RECALL_KEY: np.array([builder.retrieved_count / builder.request_count]),
        FEATURE_NAMES_KEY: np.frombuffer(json.dumps(builder.feature_names).encode(), np.uint8),
    }


def _train_network(
    network: DecoderNetwork, train_batches: list[HeteroData], validation_batches: list[HeteroData]
) -> None:
    """Run one learning rate cycle, and leave `network` in its best validated state, which may be untrained."""
    dense_parameters = [weight for name, weight in network.named_parameters() if not name.startswith("messages.")]
    parameter_groups = [
        {"params": dense_parameters, "weight_decay": WEIGHT_DECAY},
        {"params": list(network.messages.parameters()), "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(parameter_groups)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, [LEARNING_RATE, MESSAGE_LEARNING_RATE], EPOCHS * len(train_batches), pct_start=WARM_UP_FRACTION
    )
    early_stopping = EarlyStopping(patience=EPOCHS)
    early_stopping.record_score(-_compute_validation_loss(network, validation_batches), network)
    for _ in range(EPOCHS):
        network.train()
        for index in torch.randperm(len(train_batches)).tolist():
            optimizer.zero_grad()
            _compute_loss(network, train_batches[index]).backward()
            optimizer.step()
            scheduler.step()
        if not has_finite_parameters(network):
            raise TrainingError(DIVERGENCE_MESSAGE)
        early_stopping.record_score(-_compute_validation_loss(network, validation_batches), network)
    log_detail(f"  validation loss {-early_stopping.best_score:.3f}")
    early_stopping.restore_best_state(network)


@torch.no_grad()
def _compute_validation_loss(network: DecoderNetwork, batches: list[HeteroData]) -> float:
    network.eval()
    return torch.stack([_compute_loss(network, batch) for batch in batches]).mean().item()


def _compute_loss(network: DecoderNetwork, batch: HeteroData) -> Tensor:
    """Return the cross-entropy per request. A sampled negative counts with its inverse sampling probability."""
    candidates, request_count = batch[CANDIDATE], batch[REQUEST].num_nodes
    rows = batch[CANDIDATE, REQUEST].edge_index[1]
    probabilities = softmax(network(batch) + candidates.log_weight, rows, num_nodes=request_count)
    loss: Tensor = -(candidates.y * (probabilities + MIN_PROBABILITY).log()).sum() / request_count
    return loss


def _build_edges(targets: np.ndarray) -> Tensor:
    """Return one edge from each node i to the node `targets[i]`."""
    return torch.tensor(np.stack([np.arange(len(targets)), targets]))
