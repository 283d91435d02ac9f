"""What a stimulus is a function of."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from natstim.common.arrays import MAX_SEED, check_whole
from natstim.errors import InputError, check_choice, check_range
from natstim.stimuli.stimulus import SET_SIZE

NATURAL = "natural"
"""In place of a model: a catch trial, whose textures are all different natural sets."""

UNPERTURBED = "unperturbed"

REFERENCE, MODEL = KINDS = ("reference", "model")

PATCH_SIZES = (2, 32)
ALTERNATIVES = (2, 8)
MAX_MANIPULATIONS = 32
MAX_SAMPLE_VALUES = 60_000_000
"""The pixels of one imported model, which travel to a rig in one message."""


class Arrangement(NamedTuple):
    """One way in which a task lays out a trial."""

    kinds: tuple[str, ...]
    answer: int


@dataclass(frozen=True)
class SampleRange:
    """Which of an imported model's samples to show. `SampleCounter` fills it in."""

    seed: int
    """Puts the samples in an order. It is the same for a whole session."""
    first: int
    """The place in that order from which the textures take 64 samples each."""

    def __post_init__(self) -> None:
        check_whole("The samples' seed", self.seed, 0, MAX_SEED)
        check_whole("The first sample", self.first, 0, MAX_SEED)

    def after(self, textures: int) -> Self:
        return type(self)(self.seed, self.first + textures * SET_SIZE)


@dataclass(frozen=True)
class Request:
    """Describe one stimulus. Equal requests give equal textures.

    Parameters
    ----------
    model : str
        A model's name, or "natural" for a catch trial.
    patch_size : int
        The side of a patch in pixels, from 2 to 32. A texture is 8×8 patches.
    seed : int
        From 0 to 2⁵³ − 1. It decides the shuffles, the tiles' order and the natural place.
    alternatives : int
        The number of textures, from 2 to 8. The other fields are described below.

    Examples
    --------
    >>> Request("ica", patch_size=5, seed=1, manipulations=["binary"]).condition
    'binary'
    """

    model: str
    patch_size: int
    seed: int
    alternatives: int = 2
    manipulations: tuple[str, ...] = ()
    """Names, in any order."""
    corpus: str = ""
    """A corpus's name. Empty for the default."""
    natural: int | None = None
    """The place of the natural texture, from 0. Follows from `seed` if left out."""
    set_seed: int | None = None
    """Chooses the 64 natural patches. Follows from `seed` if left out."""
    held_out: bool = False
    """Draw the natural patches from a second sample, to which the model was not fitted."""
    binary_white: float = 0.25
    """The luminance of white under `binary`, as a share of the maximum."""
    reference: str = NATURAL
    """A model whose texture takes the natural one's place. A catch trial ignores it."""
    morph: float = 1.0
    """The share of a model texture's tiles that are the model's. The rest stay natural."""
    contrast: float = 1.0
    """Scales each texture about its mean, from 0 to 1."""
    kinds: tuple[str, ...] = ()
    """For each texture, "reference" or "model". Each then has a natural set of its own.

    It sets `alternatives` and `natural`. If empty, all the textures share one natural set.
    """
    model_samples: SampleRange | None = None
    """For an imported `model`. If left out, the samples follow from `seed`."""
    reference_samples: SampleRange | None = None
    """The same for an imported `reference`."""
    expected_model_digest: str = ""
    """If set, a `Generator` or a service raises unless the model's fit has this digest."""
    expected_reference_digest: str = ""
    """The same for `reference`."""

    def __post_init__(self) -> None:
        check_whole("patch_size", self.patch_size, *PATCH_SIZES)
        check_whole("seed", self.seed, 0, MAX_SEED)
        self._settle_kinds()
        check_range("morph", self.morph, 0, 1)
        check_range("contrast", self.contrast, 0, 1)
        if self.natural is not None:
            check_whole("natural", self.natural, 0, self.alternatives - 1)
        if self.set_seed is not None:
            check_whole("set_seed", self.set_seed, 0, MAX_SEED)
        if not 0 < self.binary_white <= 1:
            raise InputError(
                f"binary_white must be above 0 and at most 1, not {self.binary_white}."
            )
        if isinstance(self.manipulations, str):
            raise InputError(f"manipulations must be a list, such as [{self.manipulations!r}].")
        object.__setattr__(self, "manipulations", tuple(self.manipulations))
        check_whole("The number of manipulations", len(self.manipulations), 0, MAX_MANIPULATIONS)

    def _settle_kinds(self) -> None:
        if isinstance(self.kinds, str):
            raise InputError(f"kinds must be a list, such as [{REFERENCE!r}, {MODEL!r}].")
        object.__setattr__(self, "kinds", tuple(self.kinds))
        if not self.kinds:
            check_whole("alternatives", self.alternatives, *ALTERNATIVES)
            return
        count = check_whole("The number of kinds", len(self.kinds), 1, ALTERNATIVES[1])
        for kind in self.kinds:
            check_choice("kind of texture", kind, KINDS)
        if self.alternatives not in (count, Request.alternatives):
            raise InputError(f"There are {count} kinds for {self.alternatives} alternatives.")
        object.__setattr__(self, "alternatives", count)
        first = self.kinds.index(REFERENCE) if REFERENCE in self.kinds else None
        if self.natural not in (None, first):
            raise InputError("kinds already says where the references are. Leave out natural.")

    @property
    def references(self) -> int:
        """How many of the textures are references."""
        return self.kinds.count(REFERENCE) if self.kinds else 1

    def later(self, steps: int) -> Self:
        """Give a later request of a series, which has new seeds and new samples.

        Parameters
        ----------
        steps : int
            How many places on it is. They are added to `seed`.

        Returns
        -------
        Request
        """
        if not steps:
            return self
        model, reference = self.model_samples, self.reference_samples
        return replace(
            self,
            seed=self.seed + steps,
            model_samples=model and model.after(steps * (self.alternatives - self.references)),
            reference_samples=reference and reference.after(steps * self.references),
        )

    @property
    def model_names(self) -> tuple[str, ...]:
        """The models that the stimulus needs."""
        if self.model == NATURAL:
            return ()
        return (self.model,) if self.reference == NATURAL else (self.model, self.reference)

    @property
    def expected_digests(self) -> dict[str, str]:
        """The digest that is expected of each model in `model_names`, where one is set."""
        digests = self.expected_model_digest, self.expected_reference_digest
        return {
            name: digest for name, digest in zip(self.model_names, digests, strict=False) if digest
        }

    @property
    def condition(self) -> str:
        return "+".join(self.manipulations) or UNPERTURBED
