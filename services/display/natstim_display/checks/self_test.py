"""The display's part of `natstim check`."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from typing import Protocol

from natstim.calibration.curve import Curve
from natstim.errors import DeviceError, NatstimError, StateError
from natstim.v1.display_pb2 import OUTCOME_FAIL, OUTCOME_NOTE, OUTCOME_PASS, Finding
from natstim_display.apparatus import Apparatus
from natstim_display.checks.onset import measure_offsets
from natstim_display.checks.pixels import Verdict, check_cable, check_framebuffer, show_pattern
from natstim_display.devices.light_sensor import LightSensor
from natstim_display.devices.priority import NICENESS, has_priority

_FRAMES = 300
_MAX_JITTER_MS = 1.0
_MAX_DROPPED = 3
_SENSOR_ERROR_MS = 2.5
"""The StimTracker counts whole milliseconds, from a zero that reaches it over USB."""
_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader", "gdi generic")


class _Connectable(Protocol):
    @property
    def name(self) -> str: ...

    def connect(self) -> None: ...


class SelfTest:
    """Each test gives its verdict, or raises the error that a session would have met."""

    def __init__(
        self, apparatus: Apparatus, pattern_seconds: float, wanted: Callable[[], bool]
    ) -> None:
        self._apparatus, self._screen = apparatus, apparatus.screen
        self._pattern_seconds, self._wanted = pattern_seconds, wanted
        self._is_timed = False

    def run(self) -> Iterator[Finding]:
        apparatus, settings = self._apparatus, self._apparatus.settings
        is_real = not apparatus.simulated
        yield _finding("screen", self._open)
        if self._screen.is_open:
            yield _finding("refresh", self._refresh)
            if self._is_timed and is_real:
                yield _finding("flips", self._flips)
                yield _finding("onset", self._onset)
            yield _finding("framebuffer", lambda: check_framebuffer(self._screen))
            yield _finding("pixel path", self._pixel_path)
        yield _finding("responses", self._responses)
        if settings.markers:
            yield _finding("markers", lambda: _connect(apparatus.markers))
        if gaze := apparatus.gaze:
            yield _finding("gaze", lambda: _connect(gaze))
        yield _finding("sound", self._sound)
        if is_real:
            yield _finding("priority", _priority)
        yield _finding("calibration", self._calibration)

    def _open(self) -> Verdict:
        self._apparatus.open_screen(Curve.power(1))
        geometry, found = self._screen.geometry, self._screen.surface.found
        detail = (
            f"Screen {found.screen}; {geometry.degrees(geometry.width):.1f}° × "
            f"{geometry.degrees(geometry.height):.1f}° at {geometry.pixels(1):.1f} pixels a degree."
        )
        if self._apparatus.simulated:
            return OUTCOME_PASS, detail
        if any(name in found.renderer.lower() for name in _SOFTWARE_RENDERERS):
            return OUTCOME_NOTE, (
                f"{detail} Drawn in software ({found.renderer}): install the card's driver, or "
                "pass the card into the container."
            )
        if not found.identity_gamma_table:
            return OUTCOME_NOTE, f"{detail} Turn off night light and colour profiles yourself."
        return OUTCOME_PASS, f"{detail} {found.renderer}."

    def _refresh(self) -> Verdict:
        self._screen.measure(_FRAMES)
        self._screen.check_timing()
        if not (refresh := self._screen.refresh):
            return OUTCOME_NOTE, f"vsync = false: the clock keeps time, at {self._screen.hz:g} Hz."
        self._is_timed = True
        detail = (
            f"{refresh.hz:.2f} Hz, jitter {refresh.jitter_ms:.2f} ms, {refresh.dropped} of "
            f"{refresh.frames} frames dropped."
        )
        if refresh.jitter_ms > _MAX_JITTER_MS or refresh.dropped > _MAX_DROPPED:
            raise DeviceError(
                f"{detail} Close other programs, and turn off the compositor and power saving."
            )
        return OUTCOME_PASS, detail

    def _flips(self) -> Verdict:
        method = self._screen.flip_method
        if method == "counters" and self._screen.surface.page_flips:
            return OUTCOME_PASS, "Timed by the driver's counters; X confirms page flips."
        how = {
            "counters": "Timed by the driver's counters.",
            "wait": "The driver's timestamps are wrong, so the host stamps each reported flip.",
        }.get(method, "The driver has no counters, but queues no frames: the host stamps flips.")
        return OUTCOME_NOTE, f"{how} Only a light sensor can show that nothing delays them."

    def _onset(self) -> Verdict:
        apparatus, screen = self._apparatus, self._screen
        patch, number = screen.geometry.photodiode, apparatus.settings.light_sensor
        if not (patch and number):
            known = apparatus.onsets.offset_ms(screen)
            earlier = "" if known is None else f" An earlier check found {known:.1f} ms."
            return OUTCOME_NOTE, f"Not measured: the rig file has no light_sensor.{earlier}"
        apparatus.markers.close()  # They may hold the StimTracker's port.
        with closing(LightSensor(apparatus.settings, number, apparatus.clock)) as sensor:
            offsets = measure_offsets(screen, patch, sensor)
        offset, earliest, latest = statistics.median(offsets), min(offsets), max(offsets)
        detail = (
            f"Light comes {offset:.1f} ms after a flip's time ({earliest:.1f} to {latest:.1f} in "
            f"{len(offsets)} flashes)."
        )
        frame = 1000 / screen.hz
        if earliest < -_SENSOR_ERROR_MS or latest - earliest > max(frame / 2, _SENSOR_ERROR_MS):
            apparatus.onsets.forget()
            raise DeviceError(
                f"{detail} That is early or unsteady. Shield the sensor from other light, and "
                "turn off the compositor and the monitor's picture processing."
            )
        apparatus.onsets.keep(offset, screen)
        # The picture is drawn from the top down, in one frame.
        if offset - frame * patch.bottom / screen.geometry.height > frame:
            return OUTCOME_NOTE, (
                f"{detail} Stored. It is over a frame late, in the monitor or the driver: take it "
                "off reaction times."
            )
        return OUTCOME_PASS, f"{detail} Stored."

    def _pixel_path(self) -> Verdict:
        apparatus = self._apparatus
        if apparatus.simulated:
            return OUTCOME_PASS, "Simulated: nothing lies beyond the framebuffer."
        if apparatus.processor and (verdict := check_cable(self._screen, apparatus.processor)):
            return verdict
        clock, screen = apparatus.clock, self._screen
        show_pattern(screen)
        end = clock.now() + self._pattern_seconds
        while clock.now() < end and self._wanted() and "escape" not in screen.surface.take_keys():
            screen.show(screen.scene)
            clock.nap()
        return OUTCOME_NOTE, (
            "Read-back cannot see past the framebuffer, so judge the pattern: a smooth ramp from "
            "black to white above an almost even grey. Stripes, speckle or colour mean that "
            "dithering, scaling or the gamma table is changing pixels; the rig file's gamma_table "
            "offers others."
        )

    def _responses(self) -> Verdict:
        responses = self._apparatus.responses
        responses.connect()
        for count in self._apparatus.settings.buttons:
            responses.buttons(count)
        sets = (f"{count}: {', '.join(responses.buttons(count, square=True))}" for count in (2, 4))
        return OUTCOME_PASS, f"{responses.name}. Buttons for {'; for '.join(sets)}."

    def _sound(self) -> Verdict:
        apparatus = self._apparatus
        apparatus.check_sound()
        if not apparatus.has_tones():
            return OUTCOME_NOTE, "tones = false: feedback is a word on the screen."
        for right in (True, False):
            apparatus.speaker.play(right)
            apparatus.clock.sleep(0.5)
        apparatus.speaker.rest()
        return OUTCOME_PASS, f"Played a high tone and a low one ({apparatus.speaker.find()})."

    def _calibration(self) -> Verdict:
        apparatus, settings = self._apparatus, self._apparatus.settings
        apparatus.check_calibration()
        if not (calibration := apparatus.calibration()):
            return OUTCOME_NOTE, (
                f"None: a gamma of {settings.gamma:g} is assumed. `natstim calibrate` measures it."
            )
        age = apparatus.calibrations.age(calibration)
        if age < -timedelta(days=1):
            raise StateError(
                f"{calibration.id} is dated {calibration.date:%Y-%m-%d}, in the future. Set the "
                "rig's clock, or run `natstim calibrate`."
            )
        days, curve = max(0, age.days), calibration.curve
        detail = f"{calibration.id}, {days} days old; {curve.black:.2f} to {curve.white:.1f} cd/m²."
        if days > settings.calibration_days:
            raise StateError(
                f"{detail} The limit is {settings.calibration_days} days: run `natstim calibrate`."
            )
        if not calibration.verifications:
            return OUTCOME_NOTE, f"{detail} It was not verified by a second measurement."
        return OUTCOME_PASS, detail


def _connect(device: _Connectable) -> Verdict:
    device.connect()
    return OUTCOME_PASS, f"{device.name}."


def _priority() -> Verdict:
    if has_priority():
        return OUTCOME_PASS, "The display goes ahead of other programs."
    return OUTCOME_NOTE, (
        f"The display has no priority over other programs. On Linux, add `@video - nice "
        f"{NICENESS}` to /etc/security/limits.conf and log in again."
    )


def _finding(part: str, test: Callable[[], Verdict]) -> Finding:
    try:
        outcome, detail = test()
    except NatstimError as error:
        outcome, detail = OUTCOME_FAIL, str(error)
    return Finding(part=part, outcome=outcome, detail=detail)
