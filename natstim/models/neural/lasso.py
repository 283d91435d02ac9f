"""The most probable coefficients under a Laplacian prior and Gaussian noise."""

from collections.abc import Callable

import numpy as np

from natstim.common.arrays import Array

RELAXATION = 1.8
STEPS_PER_CHECK = 4


def lasso(
    dictionary: Array, penalty: float, tolerance: float = 2e-3, max_steps: int = 1000
) -> Callable[[Array], Array]:
    """A function from rows z to the rows s that minimise ½‖z − s·dictionary‖² + penalty·‖s‖₁.

    This is over-relaxed ADMM. Its step is one matrix product for all the rows, and unlike a
    gradient method it does not slow down when the atoms differ widely in length.
    """
    atoms = dictionary.astype(np.float64)
    coupling = 0.5 * penalty**0.5
    threshold = penalty / coupling
    inverse = RELAXATION * np.linalg.inv(atoms @ atoms.T + coupling * np.eye(len(atoms)))
    drive = (atoms.T @ inverse).astype(np.float32)
    # The relaxation's share of the reflected state is folded in, which spares the loop two passes.
    feedback = (coupling * inverse - RELAXATION / 2 * np.eye(len(atoms))).astype(np.float32)

    def solve(data: Array) -> Array:
        target = data.astype(np.float32) @ drive
        state = target / RELAXATION
        states, active = np.empty_like(state), np.arange(len(state))
        for _ in range(0, max_steps, STEPS_PER_CHECK):
            for _ in range(STEPS_PER_CHECK):
                reflected = state.clip(-threshold, threshold)
                reflected *= -2
                reflected += state
                previous, state = state, reflected @ feedback
                state += target
                state += np.multiply(previous, 1 - RELAXATION / 2, out=reflected)
            states[active], step = state, state - previous
            # Each row stops by itself, so its result does not depend on the others.
            moving = np.vecdot(step, step) > tolerance**2 * np.vecdot(state, state)
            if not moving.any():
                break
            active, state, target = active[moving], state[moving], target[moving]
        return np.asarray(states - states.clip(-threshold, threshold))

    return solve
