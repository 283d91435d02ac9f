"""The two ways in which `natstim calibrate` gets a reading: from the rig, or typed in."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from natstim.calibration.curve import Curve
from natstim.calibration.fitting import MIN_LEVELS
from natstim.calibration.procedure import CENTRE, Meter, Place, describe_place
from natstim.calibration.readings import write_readings
from natstim.calibration.record import Reading
from natstim.cli.terminal import notes, progress_bar
from natstim.errors import InputError
from natstim.v1 import display_pb2 as pb
from natstim.v1 import session_pb2

Ask = Callable[[pb.MeasureRequest], pb.MeasureResponse]


def _input(prompt: str) -> str:
    try:
        return notes.input(prompt, markup=False, emoji=False).strip()
    except EOFError:
        raise InputError(
            "The calibration needs someone at the keyboard. Nothing is stored."
        ) from None


class TypedMeter(Meter):
    name = "typed in"

    def __init__(self, ask: Ask, size_deg: float, places: Sequence[Place]) -> None:
        self._ask, self._size_deg = ask, size_deg
        self.uncorrected: list[Reading] = []
        """All readings so far of the screen with no correction."""
        # A place off the screen is refused now, not after the long measurement.
        for self._place in (*places, CENTRE):
            self._show(0)

    @contextmanager
    def saving_on_failure(self) -> Iterator[None]:
        """A slip, a flat battery or Ctrl-C must not cost an hour's readings."""
        try:
            yield
        except BaseException:
            if len(self.uncorrected) >= MIN_LEVELS:
                path = Path(f"readings-{datetime.now().astimezone():%Y%m%d-%H%M%S}.csv")
                write_readings(path, self.uncorrected)
                notes.print(f"The readings so far are in {path}: mend it, and pass --readings.")
            raise

    def aim(self, place: Place) -> None:
        self._place = place
        self._show(1)
        notes.print(f"Aim the photometer, set to cd/m², at the patch at {describe_place(place)}.")

    def read(self, stage: str, levels: Sequence[float], curve: Curve | None) -> list[Reading]:
        readings: list[Reading] = []
        for count, level in enumerate(levels, 1):
            self._show(level, curve)
            prompt = f"{stage}, {count} of {len(levels)} (level {level:.3f}). Luminance: "
            while not re.fullmatch(r"\d{1,6}([.,]\d*)?|[.,]\d+", typed := _input(prompt)):
                notes.print("Type the reading as a number, such as 80.25 or 80,25.")
            self._keep((level, float(typed.replace(",", "."))), curve, readings)
        return readings

    def _keep(self, reading: Reading, curve: Curve | None, readings: list[Reading]) -> None:
        readings.append(reading)
        if not curve:
            self.uncorrected.append(reading)

    def _show(
        self,
        level: float,
        curve: Curve | None = None,
        action: pb.MeterAction.ValueType = pb.METER_ACTION_UNSPECIFIED,
    ) -> pb.MeasureResponse:
        patch = pb.Patch(
            level=level,
            place=session_pb2.Place(x_deg=self._place[0], y_deg=self._place[1]),
            size_deg=self._size_deg,
            curve=curve.luminances if curve else (),
        )
        return self._ask(pb.MeasureRequest(patch=patch, action=action))


class RigMeter(TypedMeter):
    """The rig reads its own photometer. A person only aims it, unless it is simulated."""

    def __init__(self, ask: Ask, size_deg: float, places: Sequence[Place], simulated: bool) -> None:
        super().__init__(ask, size_deg, places)
        self._simulated = simulated
        found = self._show(0, action=pb.METER_ACTION_CONNECT)
        self.name = found.photometer
        if found.needs_zeroing:
            _input(f"Cover the sensor of the {self.name}, then press Enter. ")
            self._show(0, action=pb.METER_ACTION_ZERO)

    def aim(self, place: Place) -> None:
        if self._simulated:
            self._place = place
        else:
            super().aim(place)
            _input("Then press Enter. ")

    def read(self, stage: str, levels: Sequence[float], curve: Curve | None) -> list[Reading]:
        readings: list[Reading] = []
        with progress_bar() as progress:
            for count, level in enumerate(levels, 1):
                luminance = self._show(level, curve, pb.METER_ACTION_READ).luminance
                self._keep((level, luminance), curve, readings)
                progress(stage, count / len(levels))
        return readings
