"""Whether the units of `v2` prefer a step edge, which spans all bands, to a Gabor."""

from typing import NamedTuple

import numpy as np
from scipy.special import erf

from natstim.common.arrays import Array
from natstim.models.coordinates import to_coordinates
from natstim.models.neural.gabor import Gabors, unit_length
from natstim.models.neural.v2 import BANDS, ORIENTATIONS, ContourUnits, complex_outputs

LENGTHS = (2.0, 4.0, 12.0)
# As many kinds of edge as of Gabor, or the larger set would win by chance.
EDGE_WIDTHS = (3.0, 6.0, 12.0)
EDGE_BLUR = 0.5


class EdgePreference(NamedTuple):
    """For each unit, its best edge's score less its best Gabor's. Either may be negative."""

    by_pattern: Array
    """The match with the unit's pattern, of stimuli that excite the complex cells equally."""
    by_response: Array
    """The response at equal contrast. This favours fine Gabors: photographs hold little fine
    detail, so the fine cells have the highest gains."""


def edge_preference(model: ContourUnits) -> EdgePreference:
    size = model.patch_size
    places = np.linspace(-1, 1, size // 2) * (size / 2 - 1)
    x, y, kind = np.meshgrid(places, places, np.arange(len(BANDS)))
    patterns = model.patterns.reshape(len(model.unmixing), -1)

    def best(stimuli: Array) -> Array:
        coordinates = to_coordinates(unit_length(stimuli)).reshape(x.size, -1)
        outputs = complex_outputs(coordinates, size) / model.spreads
        matches = patterns @ outputs.T / np.linalg.norm(outputs, axis=1)
        return np.asarray(np.max([matches, model.unmixing @ outputs.T], axis=-1))

    to_edges, to_gabors = [], []
    for orientation in np.arange(2 * len(ORIENTATIONS)) * ORIENTATIONS[1] / 2:
        for length in LENGTHS:
            gabors = Gabors(x, y, orientation, BANDS[kind], 0.4 / BANDS[kind], length)
            across, along = gabors.axes(size)
            widths = np.take(EDGE_WIDTHS, kind)[..., None, None]
            window = np.exp(-((across / widths) ** 2 + (along / length) ** 2) / 2)
            edges = window * erf(across / EDGE_BLUR)
            to_edges.append(best(edges - edges.mean(axis=(-2, -1), keepdims=True)))
            to_gabors.append(best(gabors.patches(size, np.pi / 2)))
    return EdgePreference(*(np.max(to_edges, axis=0) - np.max(to_gabors, axis=0)))
