"""The baselines' networks, from PyTorch Geometric's layers."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import nn
from torch_geometric.nn import VGAE, GCNConv, SAGEConv, SimpleConv

from nodebits.runtime import progress
from nodebits.runtime.blocks import sample_rows

_PAIRS_PER_EPOCH = 50_000


def sparse_tensor(matrix: sp.csr_array) -> torch.Tensor:
    """A CSR tensor, with which the layers multiply and need not copy a row for each edge."""
    matrix = matrix.sorted_indices()
    parts = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)
    with warnings.catch_warnings(action="ignore"):  # PyTorch calls its CSR support a beta
        indptr, indices, data = map(torch.as_tensor, parts)
        return torch.sparse_csr_tensor(indptr, indices, data, matrix.shape)


class SageNetwork(nn.Module):
    def __init__(
        self, width: int, depth: int, hidden: int, classes: int, joined: bool, dropout: float
    ) -> None:
        super().__init__()
        widths = [width] + [hidden] * (depth - 1)
        self.layers = nn.ModuleList(SAGEConv(size, hidden, root_weight=joined) for size in widths)
        self.dropout, self.head = nn.Dropout(dropout), nn.Linear(hidden, classes)

    def forward(
        self, features: torch.Tensor, adjacency: torch.Tensor, rows: torch.Tensor
    ) -> torch.Tensor:
        for layer in self.layers:
            features = self.dropout(layer(features, adjacency).relu())
        return features[rows][None]


class _FixedProduct(torch.autograd.Function):
    """A constant sparse matrix times a tensor, without transposing it again at every step."""

    @staticmethod
    def forward(
        context: Any, matrix: torch.Tensor, transposed: torch.Tensor, dense: torch.Tensor
    ) -> torch.Tensor:
        context.transposed = transposed
        return matrix @ dense

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> Any:
        return None, None, context.transposed @ gradient


class _VariationalEncoder(nn.Module):
    def __init__(self, width: int, dimensions: int) -> None:
        super().__init__()
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(width, 2 * dimensions)))
        self.smooth = SimpleConv()
        self.second = GCNConv(2 * dimensions, 2 * dimensions, normalize=False)

    def forward(self, features: tuple[torch.Tensor, ...], adjacency: torch.Tensor) -> Any:
        # The first GCN layer is written in two steps, so that the features can stay sparse.
        hidden = self.smooth(_FixedProduct.apply(*features, self.first), adjacency).relu()
        return self.second(hidden, adjacency).chunk(2, dim=1)


class _RepeatableDecoder(nn.Module):
    """Inner products. Plain indexing would sum its gradient in an order that threads vary."""

    def forward(self, vectors: torch.Tensor, pairs: torch.Tensor, sigmoid: bool) -> torch.Tensor:
        return (
            (vectors.index_select(0, pairs[0]) * vectors.index_select(0, pairs[1]))
            .sum(dim=1)
            .sigmoid()
        )


def train_autoencoder(
    features: Any,
    adjacency: sp.csr_array,
    pairs: np.ndarray,
    dimensions: int,
    epochs: int,
    learning_rate: float,
    device: torch.device,
    rng: np.random.Generator,
) -> np.ndarray:
    """The latent means. Each epoch contrasts the edges with as many random pairs."""
    count = adjacency.shape[0]
    loops = adjacency + sp.eye_array(count, dtype=np.float32)
    scale = sp.diags_array(loops.sum(axis=1) ** -0.5)
    walk = sparse_tensor(sp.csr_array(scale @ loops @ scale)).to(device)
    both = tuple(
        (sparse_tensor(sp.csr_array(m)) if sp.issparse(m) else torch.tensor(m)).to(device)
        for m in (features, features.T)
    )
    model = VGAE(_VariationalEncoder(features.shape[1], dimensions), _RepeatableDecoder()).to(
        device
    )
    optimiser = torch.optim.Adam(model.parameters(), learning_rate)
    with progress.stage("Training the auto-encoder"):
        for epoch in range(epochs):
            progress.report(epoch, epochs)
            linked = pairs[sample_rows(len(pairs), _PAIRS_PER_EPOCH, rng)].T
            ends = [
                torch.tensor(p, dtype=torch.int64, device=device)
                for p in (linked, rng.integers(count, size=linked.shape))
            ]
            optimiser.zero_grad()
            (model.recon_loss(model.encode(both, walk), *ends) + model.kl_loss() / count).backward()
            optimiser.step()
    return model.eval().encode(both, walk).detach().cpu().numpy()
