"""The rig's side of a calibration: a patch on the screen, and a photometer aimed at it."""

import math

from pydantic import ValidationError

from natstim.calibration.curve import Curve
from natstim.errors import DeviceError, InputError, StateError, check_range
from natstim.v1 import display_pb2 as pb
from natstim_display.apparatus import Apparatus
from natstim_display.encodings import Levels
from natstim_display.main_thread import MainThreadQueue
from natstim_display.photometers import PHOTOMETERS, Photometer
from natstim_display.screen.geometry import nearest
from natstim_display.screen.scenes import Quad, Scene
from natstim_display.simulation.crt import SimulatedPhotometer

_SETTLING_SECONDS = 0.1
_SPOT_PIXELS = 64


class LuminanceProbe:
    """Waits for the photometer on the caller's thread, so that the main one keeps the patch up."""

    def __init__(self, apparatus: Apparatus, main_thread: MainThreadQueue) -> None:
        self._apparatus, self._main_thread = apparatus, main_thread
        self._meter: Photometer | None = None
        self._curve: Curve | None = None
        self._scene: Scene | None = None

    def answer(self, request: pb.MeasureRequest) -> pb.MeasureResponse:
        self._main_thread.call(lambda: self._show(request.patch))
        if request.action == pb.METER_ACTION_UNSPECIFIED:
            return pb.MeasureResponse()
        meter = self._meter = self._meter or self._connect()
        if request.action == pb.METER_ACTION_ZERO:
            meter.zero()
        luminance = meter.measure() if request.action == pb.METER_ACTION_READ else 0
        if not math.isfinite(luminance):
            raise DeviceError(f"The {meter.name} read {luminance}, which is no luminance.")
        self._check_still_up()
        return pb.MeasureResponse(
            luminance=luminance, photometer=meter.name, needs_zeroing=meter.needs_zeroing
        )

    def close(self) -> None:
        if self._meter:
            self._meter.close()

    def _show(self, patch: pb.Patch) -> None:
        apparatus, screen = self._apparatus, self._apparatus.screen
        self._check_still_up()
        check_range("A patch's level", patch.level, 0, 1)
        check_range("A patch's size in degrees", patch.size_deg, 0.1, 160)
        try:
            curve = Curve(luminances=tuple(patch.curve)) if patch.curve else Curve.power(1)
        except ValidationError:
            raise InputError("A curve is 2 to 65,536 finite luminances that rise.") from None
        if curve != self._curve:
            apparatus.open_screen(curve)
            self._curve = curve
        geometry = screen.geometry
        side = max(1, nearest(geometry.pixels(patch.size_deg)))
        box = geometry.box_at(patch.place.x_deg, patch.place.y_deg, side, side)
        place = f"({patch.place.x_deg:g}°, {patch.place.y_deg:g}°)"
        geometry.check_fit(f"Patches of {patch.size_deg:g}° at {place}", [box])
        if (scene := Scene(0.0, (Quad(box, patch.level),))) != self._scene:
            self._scene = scene
            screen.show(scene)
            apparatus.clock.sleep(_SETTLING_SECONDS)

    def _check_still_up(self) -> None:
        screen = self._apparatus.screen
        if self._scene and not (screen.is_open and screen.scene == self._scene):
            raise StateError("Escape was pressed on the rig, which ended the calibration.")

    def _connect(self) -> Photometer:
        settings = self._apparatus.settings
        if self._apparatus.simulated:
            return SimulatedPhotometer(lambda: self._main_thread.call(self._drive_in_view))
        if not settings.photometer:
            raise StateError("The rig file names no photometer.")
        return PHOTOMETERS[settings.photometer](settings)

    def _drive_in_view(self) -> Levels:
        screen = self._apparatus.screen
        box = screen.scene.quads[0].box
        spot = box.grown(min(0, (_SPOT_PIXELS - box.width) // 2))
        return screen.encoding.decode(screen.read(spot))
