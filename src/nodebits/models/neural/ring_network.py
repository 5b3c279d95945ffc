"""The hierarchical model's network: an aggregator for each ring, read by an LSTM, far to near."""

import torch
from torch import nn

_TIED_ROW_LENGTH = 4.5
_HIDDEN_DROPOUT, _RING_DROPOUT = 0.6, 0.4  # as multiples of the inputs' dropout


def _drop(
    values: torch.Tensor,
    share: float,
    noise: torch.Generator | None,
    shape: torch.Size | None = None,
) -> torch.Tensor:
    """Dropout, with a mask of this ``shape``. On a CPU it is quicker than PyTorch's own."""
    if not share:
        return values
    draws = torch.rand(shape or values.shape, generator=noise, device=values.device)
    return values * draws.ge_(share).div_(1 - share)


class _SeparateAggregators(nn.Module):
    """Each ring has its own weights, for its mean and, if ``joined``, for the node's features."""

    def __init__(self, width: int, depth: int, hidden: int, joined: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(depth, width, hidden).uniform_(-1, 1) * width**-0.5)
        self.own = nn.Linear(width, hidden * depth, bias=False) if joined else None

    def forward(self, rings: torch.Tensor) -> torch.Tensor:
        steps = torch.bmm(rings[1:], self.weight)
        if self.own is None:
            return steps
        return steps + self.own(rings[0]).unflatten(1, (len(steps), -1)).transpose(0, 1)


class _TiedAggregators(nn.Module):
    """One weight matrix, which each ring scales by unit, so that few labels are enough.

    A step sums its own ring, the farther ones and, if ``joined``, the node itself.
    """

    def __init__(self, width: int, depth: int, hidden: int, joined: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(width, hidden).uniform_(-1, 1) * width**-0.5)
        self.gains = nn.Parameter((0.5 ** torch.arange(depth))[:, None, None].repeat(1, 1, hidden))
        self.own = nn.Parameter(torch.ones(depth, 1, hidden)) if joined else None

    def forward(self, rings: torch.Tensor) -> torch.Tensor:
        mapped = rings @ self.weight
        steps = (self.gains * mapped[1:]).flip(0).cumsum(0).flip(0)
        return steps if self.own is None else steps + self.own * mapped[0]


class RingNetwork(nn.Module):
    centres: torch.Tensor
    scales: torch.Tensor

    def __init__(
        self,
        width: int,
        depth: int,
        hidden: int,
        classes: int,
        aggregator: str,
        dropout: float,
        refined: bool,
        tied: bool,
    ) -> None:
        super().__init__()
        self.joined, self.dropout, self.refined, self.tied = (
            aggregator == "mean",
            dropout,
            refined,
            tied,
        )
        kind = _TiedAggregators if tied else _SeparateAggregators
        self.aggregators = kind(width, depth, hidden, self.joined)
        self.bias = nn.Parameter(torch.zeros(depth, 1, hidden))
        self.size_weights = (
            nn.Parameter(torch.zeros(depth, 1, hidden)) if refined and not tied else None
        )
        self.lstm = nn.LSTM(hidden, hidden)
        self.head = nn.Linear(hidden, classes)
        self.register_buffer("centres", torch.zeros(depth + 1, 1, width))
        self.register_buffer("scales", torch.ones(depth + 1, 1, 1))
        with torch.no_grad():
            self.get_parameter("lstm.bias_hh_l0")[hidden : 2 * hidden] += (
                1  # the forget gate starts open
            )

    def _rings(self, own: torch.Tensor, means: torch.Tensor, sizes: torch.Tensor) -> torch.Tensor:
        """(depth + 1, batch, width), with the node itself as ring 0."""
        own, means = own[None].float(), means.transpose(0, 1).float()
        if not self.joined:
            means = (own + sizes.T[..., None] * means) / (1 + sizes.T[..., None])
        return torch.cat([own, means])

    def calibrate(self, own: torch.Tensor, means: torch.Tensor, sizes: torch.Tensor) -> None:
        """Set the inputs' scale from some training nodes."""
        rings = self._rings(own, means, sizes)
        if self.refined and not self.tied:  # far rings vary little, so each is standardised
            self.centres = rings.mean(dim=1, keepdim=True)
            spreads = (rings - self.centres).square().mean(dim=(1, 2), keepdim=True).sqrt()
            self.scales = 1 / spreads.clamp(min=1e-3 * float(spreads.max()) + 1e-9)
        else:
            self.scales *= _TIED_ROW_LENGTH / rings[0].square().sum(dim=1).mean().sqrt().clamp(
                min=1e-3
            )

    def forward(
        self,
        own: torch.Tensor,
        means: torch.Tensor,
        sizes: torch.Tensor,
        noise: torch.Generator | None = None,
    ) -> torch.Tensor:
        dropout = self.dropout if self.training else 0
        rings = _drop((self._rings(own, means, sizes) - self.centres) * self.scales, dropout, noise)
        rings = _drop(rings, dropout * _RING_DROPOUT, noise, rings[..., :1].shape)
        steps = self.aggregators(rings) + self.bias
        if self.size_weights is not None:
            steps = steps + self.size_weights * sizes.T[..., None].log1p()
        steps = _drop(steps.relu().flip(0), dropout * _HIDDEN_DROPOUT, noise)
        states, _ = self.lstm(steps)
        return states + steps if self.refined else states
