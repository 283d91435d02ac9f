"""The one optimiser over orthogonal matrices. A model supplies only its objective.

Natural images give wide plateaus, which mini-batch descent with momentum crosses in a few passes
where full-batch methods need hundreds. L-BFGS then finishes on all the data, and says whether the
result has converged.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from natstim.common.arrays import Array, check_whole
from natstim.common.progress import Progress, silent
from natstim.models.blocks import sum_blocks

Objective = Callable[[Array], tuple[float, Array]]
"""From a block of responses to its summed cost, and the cost's gradient in those responses.

A block is (rows, features), or (rows, steps, features) for sequences, in the data's precision.
The objective must leave the block unchanged, and may be called from several threads at once.
"""

MAX_ITERATIONS = 500
# Far below what another sample of the usual size changes the cost by.
TOLERANCE = 2e-4
STEPS_PER_ROOT_DIMENSION = 25
MIN_BATCH, MAX_BATCH = 256, 2048
MOMENTUM = 0.7
FIRST_ANGLE = 0.25
FINISHING_ANGLE = 0.01
MEMORY = 10
PATIENCE = 3


@dataclass(frozen=True)
class Solution:
    rotation: Array
    """Responses are `whitened @ rotation.T`."""
    cost: float
    """Per row of the data."""
    converged: bool


def random_rotation(dimensions: int, rng: np.random.Generator) -> Array:
    """Uniform over the orthogonal matrices."""
    q, r = np.linalg.qr(rng.standard_normal((dimensions, dimensions)))
    rotation: Array = q * np.sign(np.diag(r))
    return rotation


def minimise(
    objective: Objective,
    whitened: Array,
    rng: np.random.Generator,
    *,
    start: Array | None = None,
    effort: float = 1.0,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    progress: Progress = silent,
) -> Solution:
    """The rotation of `whitened` whose responses cost least.

    It explores from `start` (by default a random rotation), then makes up to `max_iterations`
    passes over all the data, until a pass lowers the cost by less than `tolerance` of its size.
    """
    check_whole("max_iterations", max_iterations, 1, 1_000_000)
    rotation = explore(objective, whitened, rng, start=start, effort=effort, progress=progress)
    return _finish(objective, whitened, rotation, max_iterations, tolerance, progress)


def evaluate(objective: Objective, whitened: Array, rotation: Array) -> tuple[float, Array]:
    """The mean cost, and its gradient in the skew matrix A that turns R into exp(A) R."""
    size = len(rotation)
    transposed = np.ascontiguousarray(rotation.T, dtype=whitened.dtype)

    def of_block(block: Array) -> Array:
        responses = block.reshape(-1, size) @ transposed
        cost, slopes = objective(responses.reshape(block.shape))
        moments = slopes.reshape(-1, size).T @ responses
        return np.concatenate([moments.ravel(), [cost]], dtype=np.float64)

    means = sum_blocks(of_block, whitened) / len(whitened)
    moments = means[:-1].reshape(size, size)
    return float(means[-1]), (moments - moments.T) / 2


def _unit(skew: Array) -> Array:
    """Scaled to turn each row by about a radian, so that steps suit an objective of any scale."""
    return skew / (float(np.linalg.norm(skew) / np.sqrt(len(skew))) or 1.0)


def _turn(rotation: Array, skew: Array) -> Array:
    """The Cayley transform: exactly orthogonal, and equal to exp(skew) to second order."""
    turned: Array = 2 * np.linalg.solve(np.eye(len(skew)) - skew / 2, rotation) - rotation
    return turned


def explore(
    objective: Objective,
    whitened: Array,
    rng: np.random.Generator,
    *,
    start: Array | None = None,
    effort: float = 1.0,
    progress: Progress = silent,
) -> Array:
    """A rotation near a minimum, by mini-batch descent. `effort` scales the number of steps."""
    size = whitened.shape[-1]
    rotation = random_rotation(size, rng) if start is None else start
    steps = round(effort * STEPS_PER_ROOT_DIMENSION * np.sqrt(size))
    frames = whitened[0].size // size
    batch = int(np.clip(len(whitened) // 16, MIN_BATCH, max(MAX_BATCH // frames, MIN_BATCH)))
    velocity = np.zeros_like(rotation)
    order = np.empty(0, dtype=np.intp)
    for step in range(steps):
        if len(order) < batch:
            order = rng.permutation(len(whitened))
        rows, order = order[:batch], order[batch:]
        _, gradient = evaluate(objective, whitened.take(rows, axis=0), rotation)
        velocity = MOMENTUM * velocity - _unit(gradient)
        angle = FIRST_ANGLE * (1 - step / steps) * np.sqrt(1 - MOMENTUM**2)
        rotation = _turn(rotation, angle * velocity)
        if step % 16 == 0:
            progress("Searching for features", 0.8 * step / steps)
    return rotation


def _finish(
    objective: Objective,
    whitened: Array,
    rotation: Array,
    max_iterations: int,
    tolerance: float,
    progress: Progress,
) -> Solution:
    cost, gradient = evaluate(objective, whitened, rotation)
    history: deque[tuple[Array, Array]] = deque(maxlen=MEMORY)
    costs = [cost]
    for _ in range(max_iterations):
        progress("Refining features", 1 - 0.2 * 0.95 ** len(costs))
        step = _direction(gradient, history)
        for _ in range(10):
            trial = _turn(rotation, step)
            new_cost, new_gradient = evaluate(objective, whitened, trial)
            if new_cost < cost:
                break
            step = step / 4
        else:
            if not history:
                # Not even the shortest step down the gradient helps, at this precision.
                return Solution(rotation, cost, bool(np.isfinite(cost)))
            history.clear()
            continue
        if np.vdot(step, new_gradient - gradient) > 0:
            history.append((step, new_gradient - gradient))
        rotation, cost, gradient = trial, new_cost, new_gradient
        costs.append(cost)
        if len(costs) > PATIENCE and costs[-PATIENCE - 1] - cost < PATIENCE * tolerance * abs(cost):
            return Solution(rotation, cost, True)
    return Solution(rotation, cost, False)


def _direction(gradient: Array, history: deque[tuple[Array, Array]]) -> Array:
    """L-BFGS's two loops, over past steps and the changes of gradient that they brought."""
    if not history:
        return -FINISHING_ANGLE * _unit(gradient)
    direction = -gradient
    shares = []
    for step, change in reversed(history):
        shares.append(np.vdot(step, direction) / np.vdot(step, change))
        direction = direction - shares[-1] * change
    step, change = history[-1]
    direction *= np.vdot(step, change) / np.vdot(change, change)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / np.vdot(step, change)) * step
    return direction
