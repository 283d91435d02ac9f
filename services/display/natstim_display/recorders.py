"""From the rig file's `markers` and `gaze` tables to the parts that they name."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from natstim.common.settings import Settings, describe
from natstim.errors import InputError
from natstim_display.devices.clock import Clock
from natstim_display.gaze import GAZE_SOURCES, GazeSource
from natstim_display.markers import MARKER_OUTPUTS, MarkerOutput
from natstim_display.responses import ResponseDevice
from natstim_display.screen.screen import Screen


def marker_outputs(
    tables: Mapping[str, Mapping[str, Any]], screen: Screen, responses: ResponseDevice
) -> list[MarkerOutput[Any]]:
    outputs = []
    for name, table in tables.items():
        kind = MARKER_OUTPUTS[name.lower()]
        outputs.append(kind(_checked(kind.table_type, table, f"markers.{name}"), screen, responses))
        outputs[-1].check_rig()
    return outputs


def gaze_source(table: Mapping[str, Any], screen: Screen, clock: Clock) -> GazeSource[Any] | None:
    if not table:
        return None
    kind = GAZE_SOURCES[str(table.get("source", "")).lower()]
    rest = {key: value for key, value in table.items() if key != "source"}
    return kind(_checked(kind.table_type, rest, "gaze"), screen, clock)


def _checked[Checked: Settings](
    kind: type[Checked], table: Mapping[str, Any], where: str
) -> Checked:
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        faults = (f"[{where}] in the rig file: {fault}" for fault in describe(error))
        raise InputError("\n".join(faults)) from None
