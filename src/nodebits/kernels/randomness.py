"""SplitMix64 for kernels. Each row seeds its own stream, so threads cannot change a result."""

import numpy as np

from nodebits.kernels.compiler import inlined


@inlined
def next_state(state: np.uint64) -> np.uint64:
    return state + np.uint64(0x9E3779B97F4A7C15)


@inlined
def _scrambled(state: np.uint64) -> np.uint64:
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@inlined
def seeded(seed: int, row: int) -> np.uint64:
    return _scrambled(_scrambled(next_state(np.uint64(seed))) + np.uint64(row))


@inlined
def uniform(state: np.uint64) -> float:
    """The state's number in [0, 1)."""
    return np.int64(_scrambled(state) >> np.uint64(11)) * 2.0**-53
