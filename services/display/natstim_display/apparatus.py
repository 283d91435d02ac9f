"""The rig's parts, put together from its settings, and whether they are fit to collect data."""

import json
import logging
from contextlib import ExitStack
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import natstim
from natstim.calibration.curve import Curve
from natstim.calibration.record import Calibration, ScreenMode
from natstim.calibration.store import CalibrationStore
from natstim.common.settings import Settings
from natstim.errors import DeviceError, StateError
from natstim.experiment.wording import Text
from natstim.sessions.display_files import ONSET_FILE
from natstim.v1.session_pb2 import Setup
from natstim_display.devices.clock import Clock
from natstim_display.devices.speaker import Loudspeaker, Speaker
from natstim_display.encodings import ENCODINGS
from natstim_display.gaze.fixation import GazeLostError
from natstim_display.graphics import load_opengl
from natstim_display.markers.sender import MarkerSender
from natstim_display.processors import PROCESSORS
from natstim_display.recorders import gaze_source, marker_outputs
from natstim_display.responses import RESPONSE_DEVICES, ResponseDevice
from natstim_display.screen.onsets import OnsetStore
from natstim_display.screen.refresh import Flip
from natstim_display.screen.scenes import Scene
from natstim_display.screen.screen import Screen
from natstim_display.screen.surface import NoScreenError, corruptions
from natstim_display.settings import RigSettings
from natstim_display.simulation.buttons import SimulatedButtons
from natstim_display.simulation.clock import SimulatedClock
from natstim_display.simulation.gaze import SteadyGaze
from natstim_display.simulation.observer import SimulatedObserver
from natstim_display.trial.events import EventStream, FrameDue
from natstim_display.trial.journal import Journal
from natstim_display.trial.layout import Size
from natstim_display.trial.pictures import Luminance
from natstim_display.trial.timeline import Planner

_log = logging.getLogger(__name__)


class Apparatus:
    def __init__(
        self, settings: RigSettings, data: Path, simulated: bool, rig_file: Path | None = None
    ) -> None:
        load_opengl(off_screen=simulated)
        from natstim_display.graphics.off_screen import OffScreen
        from natstim_display.graphics.window import Window

        self.settings, self.data, self.simulated = settings, data, simulated
        self.rig_file = rig_file
        self.clock = clock = SimulatedClock(settings.simulation_speed) if simulated else Clock()
        surface = OffScreen(settings, clock) if simulated else Window(settings, data)
        self.screen = Screen(settings, surface, ENCODINGS[settings.encoding](settings), clock)
        self.events = EventStream()
        self.responses: ResponseDevice
        self.gaze = gaze_source(settings.gaze, self.screen, clock)
        if simulated:
            self.responses = buttons = SimulatedButtons(settings, clock)
            self.gaze = SteadyGaze(Settings(), self.screen, clock)
        else:
            self.responses = RESPONSE_DEVICES[settings.response](settings, clock)
        outputs = marker_outputs(settings.markers, self.screen, self.responses)
        self.markers = MarkerSender(outputs, live=not simulated)
        # Markers first, since theirs is the only work that cannot wait.
        if outputs:
            self.events.subscribe(self.markers)
        if simulated:
            self.events.subscribe(SimulatedObserver(self.screen, buttons))
        self.journal = Journal(settings.journal, clock, simulated) if settings.journal else None
        if self.journal:
            self.events.subscribe(self.journal)
        self.speaker = Speaker() if simulated else Loudspeaker()
        processor = None if simulated else settings.processor
        self.processor = PROCESSORS[processor](settings) if processor else None
        self.calibrations = CalibrationStore(data / "calibrations")
        self.onsets = OnsetStore(data / ONSET_FILE)
        self._typeset = lru_cache(16)(lambda text, _size: self.screen.typeset(text))
        self._stays_open = settings.keep_open or simulated

    def start(self) -> None:
        """What is absent now may be there by the first session. Only a wrong screen is fatal."""
        try:
            self.find_screen()
        except NoScreenError as error:
            _log.warning("%s", error)
        for connect in (self.switch_mode, self.responses.connect, self.markers.connect):
            try:
                connect()
            except DeviceError as error:
                _log.warning("%s", error)

    def find_screen(self) -> None:
        if not self.screen.is_open:
            self.screen.surface.survey()
            if self._stays_open:
                self.screen.open(self.curve())

    def describe(self) -> str:
        if not self.screen.surface.found.screen:
            return "no screen found"
        screen, calibration = self.screen, self.calibration()
        parts = [
            "{}×{}".format(*screen.surface.found.size)
            + (f" at {screen.hz:.1f} Hz" if screen.refresh else ""),
            self.settings.encoding,
            f"calibrated {calibration.date:%Y-%m-%d}" if calibration else "not calibrated",
            self.responses.name,
            self.markers.name,
        ]
        return ", ".join(filter(None, parts))

    def mode(self) -> ScreenMode:
        settings = self.settings
        return ScreenMode(
            simulated=self.simulated,
            encoding=settings.encoding,
            screen=settings.screen,
            resolution=self.screen.surface.found.screen_size,
            refresh_hz=settings.refresh_hz,
            blue_to_red=settings.blue_to_red,
        )

    def calibration(self) -> Calibration | None:
        return self.calibrations.latest(self.mode(), self._measured_hz())

    def _measured_hz(self) -> float | None:
        return self.screen.refresh.hz if self.screen.refresh else None

    def adopt(self, calibration: Calibration) -> None:
        """A screen's curve changes with its rate, so one that no rig file states is measured."""
        hz = None
        if self.settings.vsync and not self.settings.refresh_hz:
            self.screen.open(self.curve())
            self.screen.measure()
            hz = self._measured_hz()
        self.calibrations.adopt(calibration, self.mode(), hz)

    def curve(self) -> Curve:
        calibration = self.calibration()
        return calibration.curve if calibration else Curve.power(self.settings.gamma)

    def has_tones(self) -> bool:
        return self.settings.tones and self.speaker.find() is not None

    def switch_mode(self) -> None:
        if self.processor:
            self.processor.switch_mode()

    def typeset(self, text: str) -> Luminance:
        """The latest texts are kept, since most come again in each trial."""
        return self._typeset(text, self.screen.surface.found.size)

    def planner(self, text: Text) -> Planner:
        screen = self.screen
        return Planner(
            screen.geometry,
            screen.hz,
            self.responses,
            text,
            lambda one: Size(*self.typeset(one).shape),
        )

    def show(self, scene: Scene, marker: int = 0) -> Flip:
        self.events.publish(FrameDue(marker))
        return self.screen.show(scene)

    def connect_recorders(self, with_gaze: bool) -> None:
        """Raises `DeviceError` unless markers can go out and, if it is wanted, gaze comes in."""
        self.markers.connect()
        if with_gaze and self.gaze:
            try:
                self.gaze.connect()
            except DeviceError as error:
                raise GazeLostError(str(error)) from None

    def open_screen(self, curve: Curve) -> None:
        """Refuses a screen that would corrupt the encoding."""
        self.screen.open(curve)
        if faults := corruptions(self.screen.surface.found, self.screen.encoding):
            raise DeviceError(f"{self.settings.encoding} would be corrupted. {' '.join(faults)}")
        self.switch_mode()

    def take_screen(self, demo: bool) -> None:
        self.open_screen(curve := self.curve())
        self.screen.measure()
        if self.curve() != curve:
            self.screen.open(self.curve())
        if not demo:
            self.screen.check_timing()

    def release_screen(self) -> None:
        """A laptop gets its screen back; a rig's own monitor goes black."""
        if self._stays_open and self.screen.is_open:
            self.screen.surface.show_mouse(False)
            self.show(Scene())
        else:
            self.screen.close()

    def check_calibration(self, rate_is_known: bool = True) -> None:
        if self.calibration() if rate_is_known else self.calibrations.latest(self.mode()):
            return
        if self.screen.encoding.high_bit:
            raise StateError(
                f"This rig has no calibration for {self.settings.encoding} in this video mode, "
                "and collects no data without one. Run `natstim calibrate`."
            )
        was_calibrated = any(not one.mode.simulated for one in self.calibrations.all())
        if was_calibrated and "gamma" not in self.settings.model_fields_set:
            raise StateError(
                "This rig was calibrated with another screen, video mode or encoding. Run "
                "`natstim calibrate`, or give gamma in the rig file to run uncalibrated."
            )

    def check_sound(self) -> None:
        if self.settings.tones and not self.has_tones():
            raise DeviceError(
                "There is no sound device for the feedback tones. Connect one (Linux needs "
                "PulseAudio, PipeWire or libopenal1) and restart the display, or put "
                "tones = false in the rig file to give feedback on screen."
            )

    def setup(self, demo: bool) -> Setup:
        """The record of the rig that goes with each attempt."""
        screen, calibration = self.screen, self.calibration()
        rig = self.settings.model_dump(mode="json") | {
            "version": 1,
            "natstim": natstim.__version__,
            "simulated": self.simulated,
            "demo": demo,
            "refresh_hz": round(screen.hz, 2),
            "vsync": screen.refresh is not None,
            "tones": self.has_tones(),
            "response": self.responses.name,
            "pixels_per_degree": round(screen.geometry.pixels(1), 3),
            "flip_method": screen.flip_method,
            "onset_offset_ms": self.onsets.offset_ms(screen),
            "gaze_source": self.gaze.name if self.gaze else "",
            "found": asdict(screen.surface.found),
        }
        return Setup(
            rig_json=json.dumps(rig),
            # The readings stay in the calibration's own file: there may be very many.
            calibration_json=calibration.model_dump_json(exclude={"readings"})
            if calibration
            else "",
        )

    def close(self) -> None:
        with ExitStack() as each:
            for part in (self.screen, self.responses, self.processor, self.gaze, self.markers):
                if part:
                    each.callback(part.close)
            self.speaker.rest()
