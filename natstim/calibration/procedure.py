"""Which patches a calibration measures, in which order, and whether the result is good enough."""

import statistics
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from natstim.calibration.curve import Curve
from natstim.calibration.fitting import MIN_LEVELS, fit_curve, level_means, nonlinearity
from natstim.calibration.record import Calibration, Reading, ScreenMode, Verification
from natstim.errors import check_range

Place = tuple[float, float]
CENTRE = (0.0, 0.0)
PAPER_PLACES = ((-3.0, 0.0), (3.0, 0.0), (-3.5, 3.5), (3.5, 3.5), (-3.5, -3.5), (3.5, -3.5))
"""The centres of two 5° textures side by side, and of four 6° ones, 1° apart."""


class Meter(ABC):
    """A patch on the rig's screen, and someone or something that reads its luminance."""

    name: str

    @abstractmethod
    def aim(self, place: Place) -> None:
        """Put the patch there, and have the photometer pointed at it."""

    @abstractmethod
    def read(self, stage: str, levels: Sequence[float], curve: Curve | None) -> list[Reading]:
        """With a curve the levels are linear luminance; without one, the drive itself."""


@dataclass(frozen=True)
class Plan:
    levels: int = 65
    repeats: int = 3
    places: Sequence[Place] = PAPER_PLACES
    verify: bool = True

    def __post_init__(self) -> None:
        check_range("The number of levels", self.levels, MIN_LEVELS, 4096)
        check_range("The number of repeats", self.repeats, 1, 20)


def calibrate(meter: Meter, mode: ScreenMode, plan: Plan) -> Calibration:
    meter.aim(CENTRE)
    # White comes first in any case: a dark first reading knocks a Minolta out of serial mode.
    before = meter.read("Measuring white", [1.0] * 2 * plan.repeats, None)
    sweep = meter.read("Measuring the curve", _shuffled(plan.levels, plan.repeats), None)
    calibration = from_readings(before + sweep, mode, meter.name)
    return verify(meter, calibration, plan, before) if plan.verify else calibration


def from_readings(readings: Sequence[Reading], mode: ScreenMode, source: str) -> Calibration:
    curve, model = fit_curve(readings)
    date = datetime.now(UTC)
    return Calibration(
        id=f"{date:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}",
        date=date,
        mode=mode,
        source=source,
        model=model,
        readings=tuple(readings),
        curve=curve,
    )


def verify(
    meter: Meter, calibration: Calibration, plan: Plan, first_whites: Sequence[Reading] = ()
) -> Calibration:
    """Measure again with the correction on: at the centre, then at each place."""

    def at(place: Place, levels: list[float]) -> Verification:
        readings = meter.read(f"Verifying at {describe_place(place)}", levels, calibration.curve)
        white = float(level_means(readings)[1][-1])
        return Verification(
            place_deg=place,
            readings=tuple(readings),
            nonlinearity=nonlinearity(readings),
            white=white,
        )

    if not first_whites:
        meter.aim(CENTRE)
        first_whites = meter.read("Measuring white", [1.0] * 2 * plan.repeats, None)
    verifications = [at(CENTRE, _shuffled(9, 3 * plan.repeats))]
    last_whites = meter.read("Measuring drift", [1.0] * len(first_whites), None)
    first, last = (
        statistics.fmean(white for _, white in run) for run in (first_whites, last_whites)
    )
    for place in plan.places:
        meter.aim(place)
        verifications.append(at(place, _shuffled(5, plan.repeats)))
    drift = last / first - 1 if first > 0 else 1.0
    return calibration.model_copy(update={"verifications": tuple(verifications), "drift": drift})


def faults(calibration: Calibration, tolerance: float) -> list[str]:
    """Why the calibration should not be used, each with its remedy."""
    found = [
        f"At {describe_place(one.place_deg)} the corrected screen is {one.nonlinearity:.1%} of its "
        "range from linear: check the aim, turn off any automatic brightness, or measure "
        "more levels."
        for one in calibration.verifications
        if one.nonlinearity > tolerance
    ]
    if abs(calibration.drift or 0) > tolerance:
        found.append(
            f"White drifted by {calibration.drift:+.1%}: let the monitor warm up for longer."
        )
    return found


def describe_place(place: Place) -> str:
    return "the centre" if place == CENTRE else f"({place[0]:g}°, {place[1]:g}°)"


def _shuffled(count: int, repeats: int) -> list[float]:
    """In a fixed random order, so that drift cannot pass for curvature."""
    rng = np.random.default_rng(0)
    return [
        float(level) for _ in range(repeats) for level in rng.permutation(np.linspace(0, 1, count))
    ]
