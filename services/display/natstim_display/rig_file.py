"""Reading a rig file, and checking the names of its parts against those that are installed."""

from pathlib import Path
from typing import Self

from pydantic import ValidationInfo, field_validator, model_validator

from natstim.common.settings import load_settings
from natstim.errors import InputError, check_choice
from natstim_display.encodings import ENCODINGS
from natstim_display.photometers import PHOTOMETERS
from natstim_display.processors import PROCESSORS
from natstim_display.responses import RESPONSE_DEVICES
from natstim_display.settings import RigSettings
from natstim_display.simulation.crt import GAMMA

_SIMULATED_SCREEN = {"width_cm": 40, "distance_cm": 90, "gamma": GAMMA}
_NAMES = {
    "encoding": ENCODINGS.names,
    "processor": PROCESSORS.names,
    "response": RESPONSE_DEVICES.names,
    "photometer": PHOTOMETERS.names,
}


class RigFile(RigSettings):
    @field_validator(*_NAMES)
    @classmethod
    def _known_part(cls, name: str, info: ValidationInfo) -> str:
        kind = str(info.field_name)
        return check_choice(kind, name, _NAMES[kind]())

    @model_validator(mode="after")
    def _processor_suits_encoding(self) -> Self:
        if self.processor and self.encoding != (needed := PROCESSORS[self.processor].encoding):
            raise InputError(f'A {self.processor} needs encoding = "{needed}".')
        return self


def load_rig(path: Path | None, simulate: bool) -> RigSettings:
    """Paths in the file are taken from the file's own folder."""
    defaults = _SIMULATED_SCREEN if simulate else {}
    if path is None:
        return RigSettings.model_validate(defaults)
    settings = load_settings(RigFile, path, **defaults)
    paths = {
        key: path.parent / value.expanduser() for key, value in settings if isinstance(value, Path)
    }
    return settings.model_copy(update=paths)
