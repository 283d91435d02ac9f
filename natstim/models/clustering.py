"""k-means over shapes: patches are grouped by covariance, whatever their contrast."""

import numpy as np

from natstim.common.arrays import Array
from natstim.models.base import Job
from natstim.models.blocks import join_blocks, spread
from natstim.models.mixtures import Grouping

# Rounds on small random samples find the clusters; rounds on all the data settle them.
SAMPLE_ROUNDS = 20
SAMPLE_PER_CLUSTER = 500
# Each shape leans on the whole data's, as if that had this many members, or one a dimension.
PRIOR = 100
# Tied patches can lie in a subspace, onto which a shape would collapse.
RIDGE = 1e-6
# Converged once a round shrinks the mean log radius by less than this: nats per dimension.
TOLERANCE = 1e-3


def squared_radii(points: Array, stacked: Array, clusters: int) -> Array:
    """(rows, clusters), from the clusters' whiteners side by side: (n, clusters × columns)."""
    whitened = (points @ stacked).reshape(len(points), clusters, len(stacked.T) // clusters)
    radii: Array = np.einsum("ijk,ijk->ij", whitened, whitened)
    return radii


def side_by_side(whiteners: Array) -> Array:
    return np.concatenate(whiteners, axis=1, dtype=np.float32)


def cluster_shapes(whitened: Array, job: Job, max_iterations: int) -> tuple[Array, Array, bool]:
    """Covariances of determinant 1; each row's squared radius in each; whether it converged."""
    count, size = whitened.shape
    shapes = np.tile(np.eye(size), (job.number, 1, 1))
    sample = job.number * max(SAMPLE_PER_CLUSTER, 8 * size)
    sample_rounds = min(SAMPLE_ROUNDS if sample < count else 1, max_iterations - 1)
    for done in range(sample_rounds):
        job.progress("Finding clusters", 0.6 * done / sample_rounds)
        points = whitened.take(job.rng.choice(count, min(sample, count), replace=False), axis=0)
        radii = _radii(points, shapes)
        labels = radii.argmin(axis=1) if done else job.rng.integers(job.number, size=len(points))
        shapes = _tyler_step(points, labels, radii, shapes)
    cost = np.inf
    for done in range(sample_rounds, max_iterations):
        job.progress("Settling clusters", 1 - 0.4 * 0.8 ** (done - sample_rounds))
        radii = _radii(whitened, shapes)
        previous, cost = cost, np.log(radii.min(axis=1)).mean(dtype=np.float64) / 2
        if previous - cost < TOLERANCE or done == max_iterations - 1:
            break
        shapes = _tyler_step(whitened, radii.argmin(axis=1), radii, shapes)
    return shapes, radii, bool(previous - cost < TOLERANCE)


def _radii(points: Array, shapes: Array) -> Array:
    stacked = side_by_side(np.linalg.inv(np.linalg.cholesky(shapes)).mT)
    # Flat patches have no shape. The floor leaves them without weight.
    return join_blocks(
        lambda block: squared_radii(block, stacked, len(shapes)) + 1e-12, points, 256
    )


def _tyler_step(points: Array, labels: Array, radii: Array, shapes: Array) -> Array:
    size = points.shape[1]

    def scatter(group: tuple[int, Array]) -> Array:
        label, rows = group
        # Summed in single precision, many equal patches leave errors that outweigh the ridge.
        squared_norms: Array = radii[rows, label, None]
        norms: Array = np.sqrt(squared_norms, dtype=float)
        directions = points.take(rows, axis=0) / norms
        moments: Array = directions.T @ directions
        return moments

    groups = list(Grouping(labels))
    scatters = shapes.copy()
    scatters[[label for label, _ in groups]] = spread(scatter, groups)
    scatters += max(PRIOR, size) * scatters.sum(axis=0) / len(points)
    scatters += RIDGE * np.einsum("kii->k", scatters)[:, None, None] * np.eye(size)
    unit: Array = scatters / np.exp(np.linalg.slogdet(scatters).logabsdet / size)[:, None, None]
    return unit
