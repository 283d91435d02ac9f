"""The measured delay from a flip's time to its light, as a rig keeps it."""

from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from natstim.calibration.store import RATE_TOLERANCE
from natstim.common.files import writing
from natstim.errors import StorageError
from natstim_display.screen.screen import Screen


class Onset(BaseModel):
    version: Literal[1] = 1
    date: datetime
    offset_ms: float
    conditions: str
    refresh_hz: float


class OnsetStore:
    """An offset holds only for the screen, video mode and way of timing that it was measured in."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def keep(self, offset_ms: float, screen: Screen) -> None:
        self._onset = Onset(
            date=datetime.now().astimezone(),
            offset_ms=round(offset_ms, 2),
            conditions=_conditions(screen),
            refresh_hz=screen.hz,
        )
        with writing(self._path) as scratch:
            scratch.write_text(self._onset.model_dump_json(), "utf-8")

    def forget(self) -> None:
        self._onset = None
        self._path.unlink(missing_ok=True)

    def reload(self) -> None:
        """Read the file again at the next use."""
        vars(self).pop("_onset", None)

    def offset_ms(self, screen: Screen) -> float | None:
        onset = self._onset
        if not onset or onset.conditions != _conditions(screen):
            return None
        return onset.offset_ms if abs(screen.hz / onset.refresh_hz - 1) < RATE_TOLERANCE else None

    @cached_property
    def _onset(self) -> Onset | None:
        if not self._path.exists():
            return None
        try:
            return Onset.model_validate_json(self._path.read_bytes())
        except ValidationError:
            raise StorageError(
                f"{self._path} is damaged, or from a newer natstim. Delete it, and run "
                "`natstim check` with the light sensor."
            ) from None


def _conditions(screen: Screen) -> str:
    found, settings = screen.surface.found, screen.encoding.settings
    parts = (found.screen, screen.flip_method, settings.encoding, settings.photodiode)
    return "; ".join(map(str, parts))
