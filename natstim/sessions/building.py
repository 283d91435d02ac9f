"""From a task to the message that the logger stores."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from natstim.experiment import markers
from natstim.experiment.design import one_spelling
from natstim.experiment.masks import noise_mask
from natstim.experiment.tasks import Task
from natstim.sessions.textures import pack_texture
from natstim.v1.session_pb2 import Presentation, Texture, Trial

MASK = "mask"
"""A mask's source."""


def canonical_json(values: Mapping[str, Any]) -> str:
    """Equal values give equal text."""
    plain = {name: one_spelling(value) for name, value in values.items()}
    return json.dumps(plain, sort_keys=True, ensure_ascii=False, separators=(",", ":"))


def pack_presentation(task: Task, phase: str, marker: int = markers.FIRST_CELL) -> Presentation:
    return Presentation(**asdict(task.presentation(phase, marker)))


def blank_trial(
    task: Task, phase: str, factors: Mapping[str, str | float], marker: int = markers.FIRST_CELL
) -> Trial:
    """What the trials of a cell share. Each still needs its number, textures and right answer."""
    settings = task.design.flattened() | {"judgement": task.judgement}
    return Trial(
        phase=phase,
        factors_json=canonical_json(factors),
        settings_json=canonical_json({key: settings[key] for key in settings.keys() - factors}),
        presentation=pack_presentation(task, phase, marker),
    )


def masks_for(textures: Sequence[Texture], seed: int) -> list[Texture]:
    """One for each texture. Those of one size are alike, so they are stored once."""
    sizes = [(texture.height, texture.width) for texture in textures]
    masks = {size: pack_texture(noise_mask(size, seed)) for size in set(sizes)}
    return [masks[size] for size in sizes]
