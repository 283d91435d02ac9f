"""How a trial is shown: its timing and its layout. The defaults are those of Experiment 1."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from natstim.common.settings import AnyCase, Settings
from natstim.errors import InputError

MAX_OPTIONS = 8
MAX_DURATION_MS = 600_000
MAX_DEGREES = 90
MAX_TEXT = 2000
PICTURE_SIZE_DEG = 5.0
"""The default width of a picture that is not tiled from patches."""

Duration = Annotated[float, Field(ge=0, le=MAX_DURATION_MS, strict=True)]
Lasting = Annotated[float, Field(gt=0, le=MAX_DURATION_MS, strict=True)]
Degrees = Annotated[float, Field(ge=0, le=MAX_DEGREES, strict=True)]
Width = Annotated[float, Field(gt=0, le=MAX_DEGREES, strict=True)]
Offset = Annotated[float, Field(ge=-MAX_DEGREES, le=MAX_DEGREES, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]


class Timing(Settings):
    """The durations of a trial in milliseconds. The display rounds each to whole frames.

    Examples
    --------
    >>> Timing(ramp_ms=0, hold_ms=200, mask_ms=100).hold_ms
    200.0
    """

    viewing: Annotated[Literal["timed", "unlimited"], AnyCase] = "timed"
    """Whether the stimulus ends by itself, or stays until the answer."""
    ramp_ms: Duration = 200
    """The fade in and, in timed viewing, the fade out."""
    hold_ms: Lasting = 3000
    """The time at full strength."""
    gap_ms: Duration = 500
    """The blank between two intervals."""
    mask_ms: Duration = 0
    """A noise mask after each stimulus; 0 for none."""
    feedback_ms: Duration = 3900
    """The framed repeat after an error in a choice; 0 for none."""
    pause_ms: Duration = 500
    """The blank before each trial."""
    jitter_ms: Duration = 0
    """Up to this much is added to the pause, uniformly at random."""
    deadline_ms: Lasting | None = None
    """How long answers count. After it, the trial is recorded as unanswered."""


class Layout(Settings):
    """Where the textures go and how large they are, in degrees of visual angle.

    Examples
    --------
    >>> Layout(size_deg=4, eccentricity_deg=10, fixation_deg=0.3).width_deg(5)
    4.0
    """

    size_deg: Width | None = None
    """A texture's width."""
    size_deg_per_patch_pixel: Width | None = None
    """Or its width for each pixel of a patch's side. The default is 1."""
    gap_deg: Degrees = 1
    """The space between textures that are centred as a group."""
    eccentricity_deg: Degrees = 0
    """How far each texture's centre is from the centre of the screen."""
    places_deg: tuple[tuple[Offset, Offset], ...] = ()
    """Or each centre as [right, up]."""
    background: Share = 0
    """Linear luminance, from 0 to 1."""
    fixation_deg: Degrees = 0
    """The width of the fixation mark; 0 for none."""
    scaling: Annotated[Literal["blocks", "smooth"], AnyCase] = "blocks"
    """Whether a texture pixel is a block of whole screen pixels, or the texture is resampled."""
    tolerance: Annotated[float, Field(gt=0, le=1, strict=True)] = 0.1
    """By what share a size or duration on the screen may differ from what is asked."""

    @model_validator(mode="after")
    def _no_conflict(self) -> Self:
        if self.size_deg and self.size_deg_per_patch_pixel:
            raise InputError("Give size_deg or size_deg_per_patch_pixel, not both.")
        if self.eccentricity_deg and self.places_deg:
            raise InputError("Give eccentricity_deg or places_deg, not both.")
        return self

    def width_deg(self, patch_size: int) -> float:
        """The width of a texture whose patches have this many pixels on a side, or 0 if none."""
        tiled = patch_size * (self.size_deg_per_patch_pixel or 1)
        return self.size_deg or tiled or PICTURE_SIZE_DEG


class Fixation(Settings):
    """Control of the gaze by an eye tracker."""

    window_deg: Width | None = None
    """The radius round the fixation mark that the gaze must stay in. Unset for no control."""
    settle_ms: Duration = 300
    """How long the gaze must rest in the window before a trial begins."""
    blink_ms: Duration = 100
    """The longest blink, or other run of missing samples, that does not break a trial."""
