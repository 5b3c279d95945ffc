"""The one PyTorch training loop: Adam, a running average of the weights, and early stopping."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch.nn import functional

from nodebits.errors import InputError
from nodebits.runtime import progress
from nodebits.runtime.threads import Result, Task, run_tasks

_PREDICTION_BATCH = 512
_SLICE_STATES, _FEWEST_IN_SLICE = 2**14, 32  # a smaller slice costs more to hand out than to run
_FEW_ERRORS, _ENOUGH_TO_TELL = 0.005, 1000  # as a share of the errors of the majority's guess
_LEAST_GAIN = 5e-4  # in micro-F1, or as a share of the loss


class Inputs(Protocol):
    def batch(self, places: np.ndarray) -> tuple[Any, ...]:
        """The network's arguments for some of the nodes."""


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


def _loss(scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    if targets.ndim == 2:
        return functional.binary_cross_entropy_with_logits(scores, targets.float())
    return functional.cross_entropy(scores, targets)


def _training_loss(
    scores: torch.Tensor, targets: torch.Tensor, rates: torch.Tensor, plan: Schedule
) -> torch.Tensor:
    """Of (steps, batch, classes) scores.

    Labels are smoothed toward the classes' ``rates``. Even shares would inflate a rare class.
    """
    if targets.ndim == 2:
        wanted = targets.float().expand_as(scores)
        losses = functional.binary_cross_entropy_with_logits(scores, wanted, reduction="none")
        losses = losses.mean(dim=(1, 2))
    else:
        wanted = functional.one_hot(targets, len(rates)).float().lerp(rates, plan.label_smoothing)
        losses = -(scores.log_softmax(dim=2) * wanted).sum(dim=2).mean(dim=1)
    extra = plan.last_step_weight - 1
    return (losses.sum() + extra * losses[-1]) / (len(losses) + extra)


def _micro_f1(scores: np.ndarray, targets: np.ndarray) -> float:
    if targets.ndim == 1:
        return float(np.mean(scores.argmax(axis=1) == targets))
    return float(
        2 * np.sum((scores > 0) & (targets > 0)) / max(np.sum(scores > 0) + targets.sum(), 1)
    )


class Trainer:
    def __init__(self, device: str, seed: int) -> None:
        self.seed, self.start = seed, time.perf_counter()
        self.shares_batches = False
        try:
            self.device = torch.device(device)
            torch.empty(1, device=self.device)
        except (RuntimeError, AssertionError, ImportError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(
                f"PyTorch cannot use the device {device!r} ({reason}). Use cpu."
            ) from error

    @contextmanager
    def seeded(self, shares_batches: bool = False) -> Iterator[None]:
        """Seed PyTorch, and put the caller's generator and threads back afterwards.

        PyTorch's threads spin while they wait for each other after every small step, which is
        ruinous once another program wants a core. With ``shares_batches`` it gets one, and the
        package's threads, which sleep, take a fixed slice of each batch.
        """
        threads = torch.get_num_threads()
        self.shares_batches = shares_batches and self.device.type == "cpu"
        try:
            with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
                torch.manual_seed(self.seed)
                if self.shares_batches:
                    torch.set_num_threads(1)
                yield
        finally:
            torch.set_num_threads(threads)

    def _each(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        if not self.shares_batches:
            return list(map(function, tasks))

        def on_one_thread(task: Task) -> Result:
            if torch.get_num_threads() > 1:  # each thread has a count of its own
                torch.set_num_threads(1)
            return function(task)

        # In a context of its own, a batch's slices are not reported as the stage's progress.
        return Context().run(run_tasks, on_one_thread, tasks)

    def _tensors(self, inputs: Inputs, places: np.ndarray) -> list[torch.Tensor]:
        return [torch.as_tensor(part).to(self.device) for part in inputs.batch(places)]

    def outputs(
        self, network: Any, inputs: Inputs, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The last states and the class scores, on the CPU."""
        network.to(self.device).eval()
        states = np.empty((len(places), network.head.in_features), np.float32)
        scores = np.empty((len(places), network.head.out_features), np.float32)

        @torch.no_grad()
        def fill(part: np.ndarray) -> None:
            last = network(*self._tensors(inputs, places[part]))[-1]
            states[part], scores[part] = last.cpu().numpy(), network.head(last).cpu().numpy()

        self._each(fill, self._batches(inputs, places, _PREDICTION_BATCH))
        return states, scores

    def _set_gradients(
        self,
        network: Any,
        inputs: Inputs,
        places: np.ndarray,
        loss: Callable[[torch.Tensor, np.ndarray], torch.Tensor],
        rng: np.random.Generator,
    ) -> None:
        """A batch's gradients, summed over slices that do not depend on the number of threads."""
        parameters, count = list(network.parameters()), 1
        if self.shares_batches:
            count = max(len(places) * network.head.in_features // _SLICE_STATES, 1)
            count = min(count, max(len(places) // _FEWEST_IN_SLICE, 1))

        def gradients(task: tuple[np.ndarray, int]) -> tuple[torch.Tensor, ...]:
            some, seed = task
            noise = [torch.Generator().manual_seed(seed)] if self.shares_batches else []
            scores = network.head(network(*self._tensors(inputs, some), *noise))
            return torch.autograd.grad(loss(scores, some) * len(some) / len(places), parameters)

        seeds = rng.integers(2**31, size=count).tolist()
        tasks = list(zip(np.array_split(places, count), seeds, strict=True))
        for parameter, *parts in zip(parameters, *self._each(gradients, tasks), strict=True):
            parameter.grad = sum(parts[1:], parts[0]).contiguous()

    def _batches(self, inputs: Inputs, places: np.ndarray, size: int) -> list[np.ndarray]:
        """Positions in ``places``. Inputs that must keep nodes together group them themselves."""
        if hasattr(inputs, "group"):
            return inputs.group(places)
        return np.array_split(np.arange(len(places)), -(-len(places) // size))

    def train(
        self,
        network: Any,
        inputs: Inputs,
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
        counts = targets[:count].sum(axis=0)
        if targets.ndim == 1:
            counts = np.bincount(targets[:count], minlength=network.head.out_features)
        rates = torch.tensor(counts / count, dtype=torch.float32, device=self.device)

        def loss_of(scores: torch.Tensor, places: np.ndarray) -> torch.Tensor:
            return _training_loss(scores, truth[places].to(self.device), rates, plan)

        history: list[dict[str, float]] = []
        best_f1, best_loss, waited, steps, kept = -1.0, np.inf, 0, 0, None
        for epoch in range(plan.epochs):
            network.train()
            order = rng.permutation(count)
            batches = self._batches(inputs, order, plan.batch_size)
            with progress.stage(f"Training, epoch {epoch + 1}"):
                for number, part in enumerate(batches):
                    progress.report(number, len(batches))
                    self._set_gradients(network, inputs, order[part], loss_of, rng)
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
            # With hardly any errors left, a falling loss is not worth further epochs.
            has_few_errors = 1 - f1 <= _FEW_ERRORS * (1 - counts.max() / count)
            is_solved = (
                has_few_errors and len(held) >= _ENOUGH_TO_TELL and f1 <= best_f1 + _LEAST_GAIN
            )
            if f1 > best_f1 or (f1 == best_f1 and loss < best_loss):
                kept = copy.deepcopy(judged.state_dict())
            best_f1, best_loss, waited = (
                max(f1, best_f1),
                min(loss, best_loss),
                0 if improved else waited + 1,
            )
            if waited >= plan.patience or is_solved:
                break
        network.load_state_dict(kept)
        return history
