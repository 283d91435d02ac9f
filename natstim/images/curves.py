"""How a file's numbers stand for light: a tone curve, and the luminance of each primary."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from natstim.common.arrays import Array

SRGB_WEIGHTS = (0.2126, 0.7152, 0.0722)
# The x and y of red, green, blue and white.
SRGB_PRIMARIES = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)
# Profiles of sRGB differ from its formula by less than this. A gamma of 2.2 differs by 0.009.
SAME = 2e-3
_GRID = np.linspace(0, 1, 4097)


def _linear(values: Array) -> Array:
    return values


def _srgb(values: Array) -> Array:
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def _power(exponent: float, values: Array) -> Array:
    return values**exponent


def _tabulated(table: Array, values: Array) -> Array:
    return np.asarray(np.interp(values, _GRID, table))


def _bt709(values: Array) -> Array:
    return np.where(values < 0.081, values / 4.5, ((values + 0.099) / 1.099) ** (1 / 0.45))


def _perceptual_quantiser(values: Array) -> Array:
    """SMPTE ST 2084, in which 1 is 10,000 cd/m². The slope keeps black's bin above zero."""
    root = values ** (32 / 2523)
    light = (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
    return np.asarray(light + 1e-12 * values)


def _hybrid_log_gamma(values: Array) -> Array:
    """The scene's light, by ITU-R BT.2100."""
    upper = (np.exp((values - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.asarray(np.where(values <= 0.5, values**2 / 3, upper))


@dataclass(frozen=True)
class Curve:
    decode: Callable[[Array], Array]
    """From shares of full scale to linear light."""
    weights: tuple[float, ...] = SRGB_WEIGHTS
    primaries: tuple[float, ...] = SRGB_PRIMARIES
    icc: bytes | None = None
    """The profile that stated all this, if one did."""

    @property
    def is_linear(self) -> bool:
        return self.decode is _linear

    def reads_as(self, other: Curve) -> bool:
        return (self.decode, self.weights) == (other.decode, other.weights)

    def with_primaries(self, primaries: tuple[float, ...]) -> Curve:
        x, y = np.reshape(primaries, (4, 2)).T
        xyz = np.array([x, y, 1 - x - y])
        weights = y[:3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3])
        return replace(self, weights=_tidy(weights), primaries=primaries)

    def profile(self, colour: bool) -> bytes:
        """An ICC profile that `from_profile` reads as this curve."""
        import imagecodecs

        if self.icc:
            return self.icc
        if self.decode in (_perceptual_quantiser, _hybrid_log_gamma):
            raise ValueError("an ICC profile cannot state its high-dynamic-range curve")
        xyy = np.column_stack([np.reshape(self.primaries, (4, 2)), np.ones(4)])
        return imagecodecs.cms_profile(
            "rgb" if colour else "gray",
            whitepoint=xyy[3].tolist(),
            primaries=xyy[:3].ravel().tolist() if colour else None,
            gamma=1.0 if self.is_linear else None,
            transferfunction=None if self.is_linear else self.decode(_GRID).astype(np.float32),
        )


SRGB, LINEAR = Curve(_srgb), Curve(_linear)
TRANSFERS = {"srgb": SRGB, "linear": LINEAR}

# The code points of ITU-T H.273, by which HEIC files state their colours. 2 is "unspecified".
_CODED_CURVES: dict[int, Callable[[Array], Array]] = {
    **dict.fromkeys((2, 13), _srgb),
    **dict.fromkeys((1, 6, 14, 15), _bt709),
    4: partial(_power, 2.2),
    5: partial(_power, 2.8),
    8: _linear,
    16: _perceptual_quantiser,
    18: _hybrid_log_gamma,
}
_CODED_PRIMARIES = {
    9: (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329),
    12: (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329),
}


def usual_curve(values: Array) -> Curve:
    """For a file that states none."""
    return SRGB if values.dtype == np.uint8 else LINEAR


def from_gamma(exponent: float) -> Curve:
    return LINEAR if abs(exponent - 1) < SAME else Curve(partial(_power, exponent))


def from_code_points(transfer: int, primaries: int) -> Curve:
    if transfer not in _CODED_CURVES:
        raise ValueError(f"its tone curve, number {transfer} of ITU-T H.273, is not a known one")
    return Curve(_CODED_CURVES[transfer]).with_primaries(
        _CODED_PRIMARIES.get(primaries, SRGB_PRIMARIES)
    )


@lru_cache(maxsize=16)
def from_profile(icc: bytes | None) -> Curve | None:
    """The curve of an ICC profile's greys. A damaged or CMYK profile says nothing."""
    if not icc or icc[16:20] not in (b"RGB ", b"GRAY"):
        return None
    import imagecodecs

    colour = icc[16:20] == b"RGB "
    try:
        greys = _to_xyz(np.repeat(_GRID[:, None], 3 if colour else 1, axis=1), icc)[:, 1]
        weights = np.array(SRGB_WEIGHTS)
        if colour:
            # A profile's own XYZ are adapted to D50, so luminance is taken by way of sRGB.
            srgb = _to_xyz(np.eye(3), imagecodecs.cms_profile("srgb"))
            weights = _to_xyz(np.eye(3), icc) @ np.linalg.solve(srgb, weights)
    except imagecodecs.CmsError:
        return None
    # A curve that is flat anywhere would leave a grey level no bin.
    table = np.maximum.accumulate(np.maximum(greys, 0)) / greys.max() + 1e-9 * _GRID
    known = (each for each in (_srgb, _linear) if np.abs(each(_GRID) - table).max() < SAME)
    decode = next(known, partial(_tabulated, table))
    return Curve(decode, _tidy(weights / weights.sum()), icc=icc)


def _to_xyz(colours: Array, icc: bytes) -> Array:
    import imagecodecs

    xyz = imagecodecs.cms_transform(
        colours[None].astype(np.float32),
        icc,
        imagecodecs.cms_profile("xyz"),
        colorspace="rgb" if colours.shape[1] == 3 else "gray",
        outcolorspace="xyz",
        intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
    )
    return xyz.reshape(-1, 3).astype(np.float64)


def _tidy(weights: Array) -> tuple[float, ...]:
    return SRGB_WEIGHTS if np.abs(weights - SRGB_WEIGHTS).max() < SAME else tuple(weights.tolist())
