"""The feedback tones."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

TONE_SECONDS = 0.15
RIGHT_HZ, WRONG_HZ = 880, 330


class Speaker:
    """Makes no sound, as on the simulated rig."""

    def find(self) -> str | None:
        """The name of the sound system, or None if there is none."""
        return "simulated"

    def play(self, right: bool) -> None:
        """Start a tone, and return at once."""

    def rest(self) -> None:
        """End all work on sound, so that none runs beside a stimulus."""


class Loudspeaker(Speaker):
    def __init__(self) -> None:
        self._player: Any = None

    def find(self) -> str | None:
        return _sound_system()

    def play(self, right: bool) -> None:
        from pyglet.media import Player, synthesis

        self.rest()
        # The slopes keep the tone from clicking.
        envelope = synthesis.ADSREnvelope(0.01, 0.01, 0.03, sustain_amplitude=0.8)
        self._player = Player()
        self._player.volume = 0.5
        self._player.queue(
            synthesis.Sine(TONE_SECONDS, RIGHT_HZ if right else WRONG_HZ, 48_000, envelope)
        )
        self._player.play()

    def rest(self) -> None:
        if self._player:
            from pyglet.app import platform_event_loop

            platform_event_loop.dispatch_posted_events()
            self._player.delete()
            self._player = None


@cache
def _sound_system() -> str | None:
    from pyglet.app import platform_event_loop

    # With no sound card, ALSA and OpenAL print a line for each device that they try.
    with _without_standard_error():
        from pyglet.media import get_audio_driver

        name = type(get_audio_driver()).__name__.removesuffix("Driver")
    # pyglet's own loop never runs here, so calls to wake it would fill a pipe and then hang.
    platform_event_loop.notify = lambda: None  # type: ignore[method-assign]
    return None if name == "Silent" else name


@contextmanager
def _without_standard_error() -> Iterator[None]:
    with os.fdopen(os.dup(2), "wb") as original, Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
