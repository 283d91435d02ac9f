"""What makes a session, a track or a trial fit to be stored."""

import json
import unicodedata
from functools import lru_cache

from pydantic import ValidationError

from natstim.adaptive import Adaptive
from natstim.errors import InputError, check_choice, check_range
from natstim.experiment.phases import PHASES
from natstim.experiment.presentation import MAX_DEGREES, MAX_DURATION_MS, MAX_OPTIONS, MAX_TEXT
from natstim.experiment.wording import Text
from natstim.v1.session_pb2 import Presentation, Question, Session, Step, Track, Trial

MAX_TRIALS = 2_000_000
MAX_STEPS = 100
MAX_TEXTURES = 32
MAX_JSON = 20_000
"""Characters in a trial's factors, or in its settings."""


def check_label(what: str, text: str, longest: int = 100) -> None:
    """Any visible text will do, since it is kept as text wherever it goes."""
    hidden = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text[:longest])
    if not 0 < len(text) <= longest or hidden or text != text.strip():
        raise InputError(
            f"{what} must be 1 to {longest:,} characters on one line, with no space at either "
            f"end, not {text!r:.120}."
        )


def check_json_object(what: str, text: str, longest: int) -> None:
    try:
        fits = len(text) <= longest and isinstance(json.loads(text), dict)
    except ValueError, RecursionError:
        fits = False
    if not fits:
        raise InputError(f"{what} must be a JSON object of up to {longest:,} letters.")


def check_session(session: Session) -> None:
    check_label("The session's id", session.id)
    check_label("The subject", session.subject)
    check_label("The protocol's name", session.protocol)
    text_of(session.text_json)


def text_of(text_json: str) -> Text:
    try:
        return Text.model_validate_json(text_json or "{}")
    except ValidationError:
        raise InputError("text_json must be a protocol's text table.") from None


def check_track(track: Track) -> None:
    try:
        rule = Adaptive.model_validate_json(track.rule_json)
    except ValidationError:
        raise InputError("A track's rule_json must be a protocol's adaptive table.") from None
    if tuple(level.value for level in track.levels) != rule.levels:
        raise InputError(f"Track {track.number} must have the levels of its rule, rising.")
    check_range("A track's chance", track.chance, 1 / MAX_OPTIONS, 0.5)
    _check_object("factors", track.factors_json)
    for level in track.levels:
        check_presentation(level.presentation.SerializeToString())


def check_trial(trial: Trial) -> None:
    """A trial of a track may lack its presentation."""
    check_range("A trial's number", trial.number, 1, MAX_TRIALS)
    check_choice("phase", trial.phase, PHASES)
    check_range("The number of a trial's textures", len(trial.texture_digests), 1, MAX_TEXTURES)
    check_range("The length of a trial's message", len(trial.message), 0, 3 * MAX_TEXT)
    check_range("A trial's jitter in ms", trial.jitter_ms, 0, MAX_DURATION_MS)
    _check_object("factors", trial.factors_json)
    _check_object("settings", trial.settings_json)
    if trial.HasField("presentation") or not trial.track:
        textures, options = check_presentation(trial.presentation.SerializeToString())
        if textures > len(trial.texture_digests):
            raise InputError(
                f"Trial {trial.number} shows {textures} textures, "
                f"but has {len(trial.texture_digests)}."
            )
        check_range("The right answer's index", trial.natural, 0, options - 1)


def first_question(presentation: Presentation) -> Question:
    """The one that is scored."""
    for step in presentation.steps:
        if step.HasField("question"):
            return step.question
    raise InputError("A trial needs a step with a question.")


# A session's trials share a few of these, so each is checked once.
@lru_cache(1024)
def _check_object(what: str, text: str) -> None:
    check_json_object(f"A trial's {what}", text, MAX_JSON)


@lru_cache(1024)
def check_presentation(message: bytes) -> tuple[int, int]:
    """Returns how many textures it needs, and how many options its first question has."""
    presentation = Presentation.FromString(message)
    steps = list(presentation.steps)
    check_range("The number of a trial's steps", len(steps), 1, MAX_STEPS)
    check_range("The background", presentation.background, 0, 1)
    options = len(first_question(presentation).options)
    if not any(step.items for step in steps):
        raise InputError("A trial needs a step that shows a texture.")
    if presentation.feedback.HasField("repeat"):
        steps.append(presentation.feedback.repeat)
    for step in steps:
        _check_step(step)
    return 1 + max(item.texture for step in steps for item in step.items), options


def _check_step(step: Step) -> None:
    check_label("A step's name", step.name)
    check_range("The length of a step's text", len(step.text), 0, 2 * MAX_TEXT)
    for duration in (step.duration_ms, step.ramp_ms, step.question.deadline_ms):
        check_range("A duration in ms", duration, 0, MAX_DURATION_MS)
    for size in (step.fixation_deg, *(item.size_deg for item in step.items)):
        check_range("A size in degrees", size, 0, MAX_DEGREES)
    for item in step.items:
        check_range("A contrast", item.contrast, 0, 1)
    asks, timed = step.HasField("question"), step.HasField("duration_ms")
    if (asks and timed) or not (asks or timed or step.HasField("gaze")):
        raise InputError(f"The step {step.name!r} needs either a duration or a question.")
    if asks:
        buttons = sorted(option.button for option in step.question.options)
        check_range("The number of a question's options", len(buttons), 2, MAX_OPTIONS)
        if buttons != list(range(len(buttons))):
            raise InputError(f"The options of {step.name!r} need buttons 0 to {len(buttons) - 1}.")
