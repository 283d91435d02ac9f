"""A rig's calibrations: a folder of numbered files, none ever replaced."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from natstim.calibration.record import FORMAT_VERSION, Calibration, ScreenMode
from natstim.common.files import writing
from natstim.errors import InputError

RATE_TOLERANCE = 0.02
"""Two refresh rates that differ by no more than this share are one."""


class CalibrationStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def adopt(self, calibration: Calibration, mode: ScreenMode, hz: float | None = None) -> None:
        """Date and number a calibration of the rig's present `mode`, so that sessions use it."""
        if calibration.mode != mode:
            raise InputError(
                f"That calibration is of another rig ({calibration.mode}), not of this one "
                f"({mode})."
            )
        stored = {one.id: one for one in self.all()}
        # A call that is repeated after a lost reply must not store it twice.
        if (same := stored.get(calibration.id)) and same.curve == calibration.curve:
            return
        number = 1 + max((one.number for one in stored.values()), default=0)
        stamp = {"version": FORMAT_VERSION, "date": datetime.now(UTC), "number": number}
        self.add(calibration.model_copy(update=stamp | {"measured_hz": hz}))

    def add(self, calibration: Calibration) -> None:
        """Store a calibration just as it is."""
        with writing(self._path(calibration), overwrite=False) as scratch:
            scratch.write_text(calibration.model_dump_json(), "utf-8")

    def all(self) -> Iterator[Calibration]:
        """A damaged file is an error: falling back on an older one would go unnoticed."""
        # A name that starts with a dot is a write that was cut off.
        for path in self._folder.glob("[!.]*.json"):
            status = path.stat()
            yield _read(path, status.st_mtime_ns, status.st_size)

    def latest(self, mode: ScreenMode, hz: float | None = None) -> Calibration | None:
        """`hz` is the measured refresh rate. It counts if the calibration has one too."""
        fitting = (
            one
            for one in self.all()
            if one.mode == mode
            and not (hz and one.measured_hz and abs(hz / one.measured_hz - 1) > RATE_TOLERANCE)
        )
        return max(fitting, key=lambda one: (one.number, one.date), default=None)

    def age(self, calibration: Calibration) -> timedelta:
        """A calibration is at least as old as its file, whatever a fast clock once said."""
        date, path = calibration.date, self._path(calibration)
        if path.exists():
            date = min(date, datetime.fromtimestamp(path.stat().st_mtime, UTC))
        return datetime.now(UTC) - date

    def _path(self, calibration: Calibration) -> Path:
        return self._folder / f"{calibration.id}.json"


@lru_cache(maxsize=256)
def _read(path: Path, changed: int, size: int) -> Calibration:
    """Parsed anew only when the file has changed."""
    return Calibration.parse(path.read_bytes(), str(path))
