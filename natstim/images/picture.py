"""One image's stored numbers to linear luminance, with each grey level spread over its bin."""

from os import PathLike
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstim.common.arrays import Array
from natstim.errors import InputError
from natstim.images.curves import TRANSFERS, usual_curve
from natstim.images.formats import check_transfer, read_stored
from natstim.images.stored import Stored

# As a share of an image's brightest level. A wider gap between levels is not one of rounding.
MAX_BIN_REACH = 1 / 32
# Subtracting a dark frame leaves a few negative pixels. More mean that this is not luminance.
MAX_NEGATIVE_SHARE = 0.01
_CHUNK_VALUES = 2**16
_FULL_SCALES: dict[object, int] = {np.dtype(np.uint8): 255, np.dtype(np.uint16): 65535}


def read_luminance(path: str | PathLike[str], transfer: str = "auto") -> Array:
    """Read an image file as linear luminance.

    Parameters
    ----------
    path : str or path
    transfer : {"auto", "srgb", "linear"}
        How the file's numbers stand for light. "auto" goes by what the file states.

    Returns
    -------
    ndarray, (rows, columns)
        White is 1 in files of up to 16 bits. Others keep their own unit.

    Examples
    --------
    >>> read_luminance(Corpus.builtin().files[0]).ndim
    2
    """
    return Picture(read_stored(Path(path)), str(path), transfer).luminance()


class Picture:
    """Each pixel is kept as an index into small tables of levels, which takes little memory."""

    def __init__(self, stored: Stored, name: str, transfer: str = "auto") -> None:
        transfer = check_transfer(transfer)
        values = np.atleast_3d(stored.values)
        self.opaque = None
        if values.shape[2] in (2, 4):
            values, alpha = values[..., :-1], values[..., -1]
            self.opaque = None if alpha.all() else alpha > 0
        if values.shape[2] == 3 and (values[..., 1:] == values[..., :1]).all():
            values = values[..., :1]
        curve = TRANSFERS.get(transfer) or stored.curve or usual_curve(values)
        self._weights = np.array(curve.weights)
        self._index, levels, used = _index_levels(values, name)
        levels /= stored.white or _FULL_SCALES.get(values.dtype, 1)
        if not curve.is_linear and levels[-1] > 1:
            raise InputError(
                f"{name} holds values up to {levels[-1]:g}, but a curve such as sRGB ends at 1."
            )
        low, high = np.zeros((2, len(levels)))
        low[used], high[used] = _bin_edges(levels[used], stored.darkest)
        levels, low, high = curve.decode(levels), curve.decode(low), curve.decode(high)
        self._levels, self._low, self._width = levels, low, high - low

    @property
    def nbytes(self) -> int:
        tables = 3 * self._levels.nbytes
        return int(self._index.nbytes + tables + (0 if self.opaque is None else self.opaque.size))

    def luminance(self) -> Array:
        return self._grey(self._levels[self._index])

    def log_luminance(self, rng: np.random.Generator | None) -> Array:
        """The whole image; dequantised, if there is a generator to do it with."""
        return self._logs(self._index, rng)

    def draw(self, size: int, count: int, rng: np.random.Generator, dequantise: bool) -> Array:
        """Log patches from uniformly random places; none, if no opaque patch fits the image."""
        rows, columns = (side - size + 1 for side in self._index.shape[:2])
        if min(rows, columns) < 1:
            return np.empty((0, size, size))
        if self.opaque is None:
            places = rng.integers(rows * columns, size=count)
        else:
            clear = sliding_window_view(self.opaque, size, axis=0).all(axis=-1)
            allowed = np.flatnonzero(sliding_window_view(clear, size, axis=1).all(axis=-1))
            places = rng.choice(allowed, count if len(allowed) else 0)
        windows = sliding_window_view(self._index, (size, size, self._index.shape[2]))
        return self._logs(windows[*np.divmod(places, columns), 0], rng if dequantise else None)

    def _logs(self, index: Array, rng: np.random.Generator | None) -> Array:
        pixels = index.reshape(-1, index.shape[-1])
        logs = np.empty(len(pixels))
        for start in range(0, len(pixels), _CHUNK_VALUES):
            chunk = pixels[start : start + _CHUNK_VALUES].astype(np.intp)
            light = self._width.take(chunk)
            if rng is None:
                light = np.where(self._levels[chunk] > 0, self._levels[chunk], light)
            else:
                # One draw for all channels, which would otherwise average their noise away.
                light *= rng.random((len(chunk), 1))
                light += self._low.take(chunk)
            np.log(self._grey(light), out=logs[start : start + _CHUNK_VALUES])
        return logs.reshape(index.shape[:-1])

    def _grey(self, channels: Array) -> Array:
        return channels @ self._weights if channels.shape[-1] == 3 else channels[..., 0]


class LogPicture(Picture):
    """Log luminance that has no grey levels, kept as it is in single precision."""

    def __init__(self, logs: Array, opaque: Array | None) -> None:
        self._index, self.opaque = logs.astype(np.float32)[..., None], opaque
        self._levels = np.empty(0)

    def luminance(self) -> Array:
        light: Array = np.exp(self.log_luminance(None))
        return light

    def _logs(self, index: Array, rng: np.random.Generator | None) -> Array:
        return index[..., 0].astype(np.float64)


def _index_levels(values: Array, name: str) -> tuple[Array, Array, Array]:
    """Each pixel's index, the rising table of levels, and the indices that occur."""
    if values.dtype in (np.uint8, np.uint16):
        used = np.zeros(int(values.max()) + 1, dtype=bool)
        for band in np.array_split(values, values.size // _CHUNK_VALUES + 1):
            used[band.astype(np.intp)] = True
        levels = np.arange(len(used), dtype=np.float64)
        return np.ascontiguousarray(values), levels, np.flatnonzero(used)
    if not np.isfinite(values).all():
        raise InputError(f"{name} holds NaN or infinite pixels. Repair or remove it.")
    if (negative := np.mean(values < 0)) > MAX_NEGATIVE_SHARE:
        raise InputError(
            f"{negative:.0%} of the pixels of {name} are negative. "
            "Images must hold luminance, not its log or its contrast."
        )
    levels, index = np.unique(np.maximum(values, 0), return_inverse=True)
    index = index.reshape(values.shape).astype(np.min_scalar_type(len(levels)))
    return index, levels.astype(np.float64), np.arange(len(levels))


def _bin_edges(levels: Array, darkest: float) -> tuple[Array, Array]:
    """Bins meet midway between the levels that occur, and all lie above zero."""
    top = levels[-1] or 1 / 255
    reach = np.full(2, top / 510)  # A blank image is taken to have had 8 bits.
    if len(levels) > 1:
        reach = np.pad(np.minimum(np.diff(levels) / 2, MAX_BIN_REACH * top), 1, mode="edge")
    high = np.maximum(levels + reach[1:], 2 * darkest * top)
    # Black takes the upper half of its bin, where the log is still tame.
    bin_starts: Array = levels - reach[:-1]
    lowest: Array = np.maximum(bin_starts, levels / 2)
    low = np.where(levels > 0, lowest, high / 2)
    return np.maximum(low, darkest * top), high
