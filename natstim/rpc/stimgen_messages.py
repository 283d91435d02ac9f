"""stimgen's messages to and from the library's types, for both ends of a call."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from natstim.common.arrays import Patches
from natstim.errors import InputError, check_range
from natstim.stimuli.request import PATCH_SIZES, Arrangement, Request, SampleRange
from natstim.stimuli.stimulus import Stimulus
from natstim.v1 import stimgen_pb2 as pb

MAX_STIMULI = 100_000
"""In one call."""
MAX_PATCH_BYTES = 128 * 2**20
"""Holds 262,144 patches of 8×8, or 65,536 of 16×16."""
MAX_ARRANGEMENTS = 64
_SAMPLE_RANGES = ("model_samples", "reference_samples")


def pack_request(request: Request) -> pb.GenerateRequest:
    fields = dict(vars(request))
    for name in _SAMPLE_RANGES:
        fields[name] = fields[name] and vars(fields[name])
    return pb.GenerateRequest(**fields)


def unpack_request(message: pb.GenerateRequest) -> Request:
    """A field that the caller left out takes the library's default."""
    fields: dict[str, Any] = {"model": "", "patch_size": 0, "seed": 0}
    fields.update((field.name, value) for field, value in message.ListFields())
    for name in fields.keys() & _SAMPLE_RANGES:
        fields[name] = SampleRange(fields[name].seed, fields[name].first)
    return Request(**fields)


def unpack_arrangements(messages: Sequence[pb.Arrangement]) -> list[Arrangement]:
    check_range("The number of arrangements", len(messages), 0, MAX_ARRANGEMENTS)
    arrangements = [Arrangement(tuple(each.kinds), each.answer) for each in messages]
    for kinds, answer in arrangements:
        check_range("An arrangement's answer", answer, 0, MAX_ARRANGEMENTS - 1)
        if not kinds or len(kinds) != len(arrangements[0].kinds):
            raise InputError("Arrangements must all have the same number of kinds, from 1 to 8.")
    if len({answer for _, answer in arrangements}) == 1:
        raise InputError("Arrangements must have at least two different answers.")
    return arrangements


def pack_stimulus(stimulus: Stimulus) -> pb.Stimulus:
    return pb.Stimulus(**_stimulus_fields(stimulus))


def pack_stimuli(stimuli: Iterable[Stimulus]) -> pb.GenerateManyResponse:
    reply = pb.GenerateManyResponse()
    for stimulus in stimuli:
        # Made in place, which spares a copy of the pixels.
        reply.stimuli.add(**_stimulus_fields(stimulus))
    return reply


def _stimulus_fields(stimulus: Stimulus) -> dict[str, Any]:
    alternatives, side, _ = stimulus.textures.shape
    return vars(stimulus) | {
        "textures": stimulus.textures.astype("<f4", copy=False).tobytes(),
        "alternatives": alternatives,
        "side": side,
        "pixel_hash": stimulus.pixel_hash,
    }


def unpack_stimulus(message: pb.Stimulus) -> Stimulus:
    pixels = np.frombuffer(message.textures, "<f4").astype(np.float32)
    return Stimulus(
        pixels.reshape(message.alternatives, message.side, message.side),
        message.natural,
        message.seed,
        message.set_seed,
        tuple(message.log_densities),
        message.corpus,
        message.corpus_digest,
        message.model_digest,
        message.versions,
        tuple(message.sources),
        message.model_corpus_digest,
        message.reference_digest,
    )


def as_patches(patches: ArrayLike) -> Patches:
    array = np.asarray(patches, dtype="<f8")
    if array.ndim != 3 or array.shape[1] != array.shape[2]:
        raise InputError(f"Patches must have the shape (count, size, size), not {array.shape}.")
    _check_bytes(array.nbytes)
    return array


def pack_patches(patches: ArrayLike) -> pb.Patches:
    array = as_patches(patches)
    return pb.Patches(size=array.shape[1], values=array.tobytes())


def unpack_patches(message: pb.Patches) -> Patches:
    """A read-only view of the message's bytes."""
    size, values = message.size, message.values
    check_range("The patches' size", size, *PATCH_SIZES)
    _check_bytes(len(values))
    if not values or len(values) % (8 * size**2):
        raise InputError(
            f"One {size}×{size} patch has {8 * size**2} bytes of float64, so {len(values):,} bytes "
            "are not one or more whole patches."
        )
    return np.frombuffer(values, "<f8").reshape(-1, size, size)


def _check_bytes(count: int) -> None:
    if count > MAX_PATCH_BYTES:
        raise InputError(
            f"These patches have {count:,} bytes; the limit for one call is {MAX_PATCH_BYTES:,}. "
            "Send them in parts."
        )
