"""A trial as data. These mirror the messages of session.proto, which describes each field."""

from dataclasses import dataclass

KEYS = "{keys}"
"""In a step's text: the question's options, each with its button."""


@dataclass(frozen=True)
class Place:
    """Degrees from the centre of the screen, rightward and upward."""

    x_deg: float = 0
    y_deg: float = 0


@dataclass(frozen=True)
class GridPlace:
    columns: int
    rows: int
    column: int
    row: int
    gap_deg: float


@dataclass(frozen=True)
class Item:
    """A texture on the screen, at either a `place` or a `grid` place."""

    texture: int
    size_deg: float
    place: Place | None = None
    grid: GridPlace | None = None
    contrast: float | None = None
    smooth: bool = False


@dataclass(frozen=True)
class Option:
    label: str
    button: int
    texture: int | None = None


@dataclass(frozen=True)
class Question:
    options: tuple[Option, ...]
    judgement: str
    deadline_ms: float | None = None
    square: bool = False
    reminder: str = ""


@dataclass(frozen=True)
class GazeWindow:
    radius_deg: float
    settle_ms: float
    blink_ms: float


@dataclass(frozen=True)
class Step:
    name: str
    items: tuple[Item, ...] = ()
    duration_ms: float | None = None
    ramp_ms: float = 0
    fixation_deg: float = 0
    text: str = ""
    marker: int = 0
    gaze: GazeWindow | None = None
    question: Question | None = None


@dataclass(frozen=True)
class Feedback:
    repeat: Step | None = None


@dataclass(frozen=True)
class Presentation:
    background: float
    steps: tuple[Step, ...]
    feedback: Feedback | None
    tolerance: float
