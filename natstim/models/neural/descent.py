"""Projected stochastic descent, for parameters that are not one rotation."""

from collections.abc import Callable, Sequence

import numpy as np

from natstim.common.arrays import Array, check_whole
from natstim.common.progress import Progress

Gradient = Callable[[Sequence[Array], Array], tuple[float, Sequence[Array]]]
"""From parameters and a batch of samples: the mean cost, and its gradient for each parameter."""

MAX_ITERATIONS = 100
HALVINGS = 5
STEPS_PER_ROUND = 100
MOMENTUM, SMOOTHING = 0.9, 0.99


def descend(
    gradient: Gradient,
    start: Sequence[Array],
    samples: Array,
    *,
    project: Callable[..., Sequence[Array]],
    rate: float,
    batch: int,
    max_iterations: int = MAX_ITERATIONS,
    rng: np.random.Generator,
    stage: str,
    progress: Progress,
    tolerance: float = 1e-3,
    steps_per_round: int = STEPS_PER_ROUND,
    final_halvings: int = HALVINGS,
) -> tuple[Sequence[Array], bool]:
    """Minimise by Adam, and say whether the cost had stopped falling within `max_iterations`.

    `project` takes the parameters and returns the nearest allowed ones. The rate is halved after
    each round of steps that lowers the cost of a fixed sample by less than the share `tolerance`,
    and the search ends at the last of `final_halvings`.
    """
    check_whole("max_iterations", max_iterations, 1, 1_000_000)
    parameters = project(*(part.astype(np.float32) for part in start))
    drifts = [np.zeros_like(part) for part in parameters]
    powers = [np.zeros_like(part) for part in parameters]
    yardstick = samples[rng.permutation(len(samples))[: 10 * batch]]
    lowest, halvings, steps = np.inf, 0, 0
    for round_ in range(max_iterations):
        progress(stage, max(halvings / final_halvings, round_ / max_iterations))
        for chosen in rng.integers(len(samples), size=(steps_per_round, batch)):
            steps += 1
            length = rate / 2**halvings * (1 - SMOOTHING**steps) ** 0.5 / (1 - MOMENTUM**steps)
            _, slopes = gradient(parameters, samples[chosen])
            moved = []
            for part, slope, drift, power in zip(parameters, slopes, drifts, powers, strict=True):
                drift += (1 - MOMENTUM) * (slope - drift)
                power += (1 - SMOOTHING) * (slope**2 - power)
                moved.append(part - length * drift / (np.sqrt(power) + 1e-12))
            parameters = project(*moved)
        cost, _ = gradient(parameters, yardstick)
        halvings += bool(cost > lowest - tolerance * abs(cost))
        lowest = min(lowest, cost)
        if halvings == final_halvings:
            break
    progress(stage, 1.0)
    return parameters, halvings == final_halvings
