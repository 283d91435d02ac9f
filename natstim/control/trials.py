"""Trials whose textures a script makes, and what comes of them."""

import random
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from numpy.typing import ArrayLike
from pydantic import ValidationError

from natstim.common.arrays import check_whole
from natstim.common.settings import describe
from natstim.control.factors import own_factors
from natstim.errors import InputError
from natstim.experiment import markers
from natstim.experiment.design import NUMERIC_SETTINGS, Design, Factors
from natstim.experiment.phases import TEST
from natstim.experiment.presentation import Layout, Timing
from natstim.experiment.tasks import TASKS, make_task
from natstim.experiment.wording import Text
from natstim.sessions.building import MASK, blank_trial, masks_for
from natstim.sessions.scoring import is_correct
from natstim.sessions.textures import pack_texture
from natstim.stimuli.request import UNPERTURBED
from natstim.v1 import session_pb2 as pb

StoredTrial = tuple[pb.Trial, list[pb.Texture]]


@dataclass(frozen=True)
class OwnTrial:
    """A trial of a script's own textures.

    Parameters
    ----------
    textures : sequence of arrays of shape (height, width)
        Linear luminance from 0 to 1, rows from the top. As many as the task shows.
    natural : int or None
        The index of the right answer, or None if no answer is right. In yes-no, 0 is yes.
    model, patch_size, condition : str, int, str
        The standard factors. With `factors`, they name the cell in which the trial is analysed.
    phase : {"test", "training", "attention"}
    message : str
        Shown before the trial, until the observer presses a button.
    timing : Timing
    layout : Layout
    factors : mapping of str to str or float
        Each becomes a column of the trial table. They describe the trial, and change nothing.
    task, feedback, confidence : str, str, int
        As in a protocol.
    text : Text
        The trial's own words: its question, options and rating scale.
    marker : int
        The marker code of the stimulus.

    Examples
    --------
    >>> grey, noise = [[0.5, 0.5], [0.5, 0.5]], [[0.4, 0.6], [0.6, 0.4]]
    >>> trial = OwnTrial([grey, noise], natural=1, task="intervals", factors={"contrast": 0.2})
    """

    textures: Sequence[ArrayLike]
    natural: int | None
    model: str = "own"
    patch_size: int = 0
    condition: str = UNPERTURBED
    phase: str = TEST
    message: str = ""
    timing: Timing = field(default_factory=Timing)
    layout: Layout = field(default_factory=Layout)
    factors: Mapping[str, str | float] = field(default_factory=dict)
    task: str = "choice"
    feedback: str = "always"
    confidence: int = 0
    text: Text = field(default_factory=Text)
    marker: int = markers.FIRST_CELL

    def stored(self, number: int) -> StoredTrial:
        textures = [pack_texture(pixels) for pixels in self.textures]
        design = self._design(len(textures))
        task = make_task(design, check_whole("patch_size", self.patch_size, 0, 10_000))
        marker = check_whole("marker", self.marker, 0, 2**24 - 1)
        trial = blank_trial(task, self.phase, self._factors(design), marker)
        trial.number, trial.message = number, self.message
        if self.natural is not None:
            trial.natural = check_whole("natural", self.natural, 0, task.count - 1)
        # From the pixels, so that the same trial is stored the same.
        seed = zlib.crc32(b"".join(texture.pixels for texture in textures), number)
        trial.jitter_ms = random.Random(seed).uniform(0, self.timing.jitter_ms)
        masks = masks_for(textures, seed) if self.timing.mask_ms else []
        trial.sources[:] = ["script"] * len(textures) + [MASK] * len(masks)
        return trial, textures + masks

    def _design(self, textures: int) -> Design:
        keys = ("task", "feedback", "confidence", "timing", "layout", "text")
        try:
            design = Design.model_validate({key: getattr(self, key) for key in keys})
        except ValidationError as error:
            raise InputError(describe(error)[0]) from None
        count = TASKS[design.task].alternatives_for(design, textures)
        return design.model_copy(update={"alternatives": count})

    def _factors(self, design: Design) -> Factors:
        settings = [name for name in self.factors if NUMERIC_SETTINGS.get(name)]
        for name in settings:
            if self.factors[name] != design.level(name):
                raise InputError(
                    f"The factor {name} is {self.factors[name]!r}, but the trial's "
                    f"{NUMERIC_SETTINGS[name]} has {design.level(name)}. Make them agree."
                )
        named = {"model": self.model, "patch_size": self.patch_size, "condition": self.condition}
        return own_factors(named | dict(self.factors), settings)


@dataclass(frozen=True)
class Outcome:
    """What an observer did in one trial.

    Attributes
    ----------
    response : int or None
        The answer's index. None if the deadline passed.
    correct : bool or None
        None if there was no response, or no right answer.
    rt_ms : float or None
        From stimulus onset to the press.
    confidence : int or None
        The rating, from 1.
    """

    response: int | None
    correct: bool | None
    rt_ms: float | None
    confidence: int | None

    @classmethod
    def of(cls, trial: pb.Trial, answer: pb.Answer) -> Outcome:
        if not answer.HasField("response"):
            return cls(None, None, None, None)
        ratings = (each.option + 1 for each in answer.later_responses if each.step == "confidence")
        return cls(answer.response, is_correct(trial, answer), answer.rt_ms, next(ratings, None))
