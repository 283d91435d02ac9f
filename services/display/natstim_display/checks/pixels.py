"""Whether pixels reach the framebuffer, and then the cable, as they were meant."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from natstim.errors import DeviceError
from natstim.v1.display_pb2 import OUTCOME_NOTE, OUTCOME_PASS, Outcome
from natstim_display.encodings import Guns
from natstim_display.processors import Processor
from natstim_display.screen.gamma_table import IDENTITY_TABLES
from natstim_display.screen.geometry import Box
from natstim_display.screen.scenes import Quad, Scene
from natstim_display.screen.screen import Screen

_DEVICE_READS = 10
"""Temporal dithering spoils some frames only."""

Verdict = tuple[Outcome.ValueType, str]


def check_framebuffer(screen: Screen) -> Verdict:
    encoding = screen.encoding
    codes = np.arange(int(encoding.top) + 1)
    width = min(256, screen.geometry.width)
    page = width * screen.geometry.height
    slack = encoding.slack + encoding.settings.dither
    wrong = 0
    for first in range(0, len(codes), page):
        batch = codes[first : first + page]
        box = Box(0, 0, width, -(-len(batch) // width))
        _show(screen, np.resize(batch, (box.height, width)), box)
        seen = encoding.decode(screen.read(box)).ravel()[: len(batch)] * encoding.top
        wrong += int(np.sum(abs(seen - batch) > slack))
    if wrong:
        raise DeviceError(
            f"{wrong:,} of {len(codes):,} codes read back wrong. Turn off antialiasing, "
            "sharpening and colour enhancement in the graphics driver."
        )
    return OUTCOME_PASS, f"All {len(codes):,} codes of {encoding.settings.encoding} read back."


def check_cable(screen: Screen, processor: Processor) -> Verdict | None:
    """Find a gamma table with which pixels arrive unchanged. None if the device cannot say."""
    surface = screen.surface
    # Steps of a 255th of the range, with the low byte running through its values too.
    box = Box(0, 0, min(256, screen.geometry.width), 8)
    _show(screen, np.rint(np.linspace(0, screen.encoding.top, box.width))[np.newaxis], box)
    drawn, first = screen.read(box)[0], surface.found.gamma_table
    passed = f"The video processor got {box.width} pixels unchanged, {_DEVICE_READS} times."
    try:
        if not (wrong := _changed_pixels(screen, processor, drawn)):
            return None if wrong is None else (OUTCOME_PASS, passed)
        # A table that the rig file names is not overruled.
        if first and not screen.encoding.settings.gamma_table:
            for name in IDENTITY_TABLES:
                surface.try_gamma_table(name)
                if name != first and not _changed_pixels(screen, processor, drawn):
                    surface.keep_gamma_table()
                    return OUTCOME_NOTE, (
                        f'{passed} That took the gamma table "{name}", which is used from now on. '
                        "Calibrate again."
                    )
            surface.try_gamma_table(first)
    finally:
        processor.switch_mode()
    raise DeviceError(
        f"{wrong} of {box.width} pixels changed on their way to the video processor. Turn off the "
        "card's output dithering, colour profiles and night light, set full-range RGB, and leave "
        "gamma_table out of the rig file."
    )


def show_pattern(screen: Screen) -> None:
    whole = screen.geometry.whole
    # The lower ramp crosses only a few carries from one byte to the next, so each shows large.
    ramps = [np.linspace(0, 1, whole.width), np.linspace(126 / 256, 130 / 256, whole.width)]
    _show(screen, np.array(ramps) * screen.encoding.top, whole)


def _changed_pixels(screen: Screen, processor: Processor, drawn: Guns) -> int | None:
    """In the first frame that has any."""
    # A new gamma table may take hold only at a retrace.
    screen.show(screen.scene)
    for _ in range(_DEVICE_READS):
        screen.show(screen.scene)
        if (arrived := processor.read_line(len(drawn))) is None:
            return None
        if wrong := int((arrived != drawn).any(axis=1).sum()):
            return wrong
    return 0


def _show(screen: Screen, codes: NDArray[Any], box: Box) -> None:
    screen.upload(0, (codes / screen.encoding.top).astype(np.float32))
    screen.show(Scene(0.0, (Quad(box, 0.0, 0, 1.0),)))
