"""The one PyTorch training loop: Adam, a running average of the weights, and early stopping."""

import copy
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from nodebits.errors import InputError
from nodebits.runtime import progress

_PREDICTION_BATCH = 2048
_LEAST_GAIN = 5e-4  # in micro-F1, or as a share of the loss


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int
    learning_rate: float
    batch_size: int
    weight_decay: float = 0
    """On the aggregators' weights."""
    averaging: float = 0
    """The length, in epochs, of the running average that is validated and kept. 0 for none."""
    label_smoothing: float = 0
    last_step_weight: float = 1
    """How much more the loss of the last step counts than that of an earlier one."""


def _loss(scores: torch.Tensor, targets: torch.Tensor, smoothing: float = 0) -> torch.Tensor:
    if targets.ndim == 2:
        return functional.binary_cross_entropy_with_logits(scores, targets.float())
    return functional.cross_entropy(scores, targets, label_smoothing=smoothing)


def _micro_f1(scores: np.ndarray, targets: np.ndarray) -> float:
    if targets.ndim == 1:
        return float(np.mean(scores.argmax(axis=1) == targets))
    return float(
        2 * np.sum((scores > 0) & (targets > 0)) / max(np.sum(scores > 0) + targets.sum(), 1)
    )


class Trainer:
    def __init__(self, device: str, seed: int) -> None:
        self.seed, self.start = seed, time.perf_counter()
        try:
            self.device = torch.device(device)
            torch.empty(1, device=self.device)
        except (RuntimeError, AssertionError, ImportError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(
                f"PyTorch cannot use the device {device!r} ({reason}). Use cpu."
            ) from error

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """Seed PyTorch's global generator, and put the caller's state back afterwards."""
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(self.seed)
            yield

    def _tensors(self, batch: tuple[Any, ...]) -> list[torch.Tensor]:
        return [torch.as_tensor(part).to(self.device) for part in batch]

    @torch.no_grad()
    def outputs(
        self, network: Any, inputs: Any, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The last states and the class scores, on the CPU."""
        network.to(self.device).eval()
        states = np.empty((len(places), network.head.in_features), np.float32)
        scores = np.empty((len(places), network.head.out_features), np.float32)
        for part in self._batches(inputs, places, _PREDICTION_BATCH):
            last = network(*self._tensors(inputs.batch(places[part])))[-1]
            states[part], scores[part] = last.cpu().numpy(), network.head(last).cpu().numpy()
        return states, scores

    def _batches(self, inputs: Any, places: np.ndarray, size: int) -> list[np.ndarray]:
        """Positions in ``places``. Inputs that must keep nodes together group them themselves."""
        if hasattr(inputs, "group"):
            return inputs.group(places)
        return np.array_split(np.arange(len(places)), -(-len(places) // size))

    def train(
        self,
        network: Any,
        inputs: Any,
        targets: np.ndarray,
        count: int,
        plan: Schedule,
        rng: np.random.Generator,
    ) -> list[dict[str, float]]:
        """Train on the first ``count`` places, and leave the best weights for the rest in place."""
        network.to(self.device)
        decays = {"aggregators.weight": plan.weight_decay}
        groups = [
            {"params": [p], "weight_decay": decays.get(name, 0)}
            for name, p in network.named_parameters()
        ]
        optimiser = torch.optim.Adam(groups, plan.learning_rate, fused=True)
        judged = copy.deepcopy(network) if plan.averaging else network
        held, truth = np.arange(count, len(targets)), torch.tensor(targets)
        history: list[dict[str, float]] = []
        best_f1, best_loss, waited, steps, kept = -1.0, np.inf, 0, 0, None
        for epoch in range(plan.epochs):
            network.train()
            order = rng.permutation(count)
            batches = self._batches(inputs, order, plan.batch_size)
            with progress.stage(f"Training, epoch {epoch + 1}"):
                for number, part in enumerate(batches):
                    progress.report(number, len(batches))
                    scores = network.head(network(*self._tensors(inputs.batch(order[part]))))
                    optimiser.zero_grad()
                    wanted = truth[order[part]].to(self.device)
                    losses = [_loss(step, wanted, plan.label_smoothing) for step in scores]
                    (
                        sum(losses[:-1], plan.last_step_weight * losses[-1])
                        / (len(losses) - 1 + plan.last_step_weight)
                    ).backward()
                    optimiser.step()
                    steps += 1
                    if plan.averaging:
                        window = max(min(plan.averaging * len(batches), steps / 3), 1)
                        for mean, value in zip(
                            judged.parameters(), network.parameters(), strict=True
                        ):
                            mean.data.lerp_(value.data, 1 / window)
            _, last = self.outputs(judged, inputs, held)
            f1, loss = (
                _micro_f1(last, targets[held]),
                float(_loss(torch.from_numpy(last), truth[held])),
            )
            history.append(
                {"seconds": time.perf_counter() - self.start, "micro_f1": f1, "loss": loss}
            )
            improved = f1 > best_f1 + _LEAST_GAIN or loss < best_loss * (1 - _LEAST_GAIN)
            if f1 > best_f1 or (f1 == best_f1 and loss < best_loss):
                kept = copy.deepcopy(judged.state_dict())
            best_f1, best_loss, waited = (
                max(f1, best_f1),
                min(loss, best_loss),
                0 if improved else waited + 1,
            )
            if waited >= plan.patience:
                break
        network.load_state_dict(kept)
        return history
