"""A format 1 trial as the steps and settings that format 2 gave it. Every value is frozen."""

import hashlib
import json
from functools import lru_cache
from typing import Any

from natstim.v1.format1_pb2 import Format1Trial
from natstim.v1.session_pb2 import (
    Feedback,
    GridPlace,
    Item,
    Option,
    Place,
    Presentation,
    Question,
    Step,
    Trial,
)

_DEFAULT_TEXT = {
    "instructions": (
        "One texture is made of small pieces of photographs. The rest is computer-made.\n"
        "Choose the one made of photographs. After an error, a frame shows which it was."
    ),
    "test_begins": "The practice is over. Now the test begins.",
    "next_condition": "The textures will now look different. The task stays the same.",
    "rest": "Take a break.",
}
_FIXED_SETTINGS = {
    "task": "choice",
    "judgement": "natural",
    "reference": "natural",
    "feedback": "always",
    "confidence": 0,
    "contrast": 1,
    "morph": 1,
    "gap_ms": 500,
    "mask_ms": 0,
    "jitter_ms": 0,
    "deadline_ms": None,
    "eccentricity_deg": 0,
    "scaling": "blocks",
    "window_deg": None,
    "settle_ms": 300,
    "blink_ms": 100,
}
"""Those that format 1 could not vary."""
_LABELS_BY_ROW_LENGTHS = {
    (2,): ("Left", "Right"),
    (1, 1): ("Top", "Bottom"),
    (2, 2): ("Top left", "Top right", "Bottom left", "Bottom right"),
}
_PAUSE_MARKER, _ANSWER_MARKER, _FEEDBACK_MARKER, _STIMULUS_MARKER = 2, 5, 7, 33


def convert_trial(old: Format1Trial, protocol_json: str) -> Trial:
    count, is_generated = len(old.texture_digests), old.HasField("origin")
    cell = Format1Trial(
        phase=old.phase,
        model=old.model,
        patch_size=old.patch_size,
        condition=old.condition,
        timing=old.timing,
        layout=old.layout,
    )
    trial = Trial.FromString(
        _convert_cell(cell.SerializeToString(), count, protocol_json if is_generated else "")
    )
    trial.number, trial.natural, trial.message = old.number, old.natural, old.message
    trial.texture_digests.extend(old.texture_digests)
    if is_generated:
        trial.origin.SetInParent()
        trial.origin.MergeFromString(old.origin)
        other = "natural" if old.model == "natural" else f"shuffle:{old.model}"
        trial.sources.extend("natural" if index == old.natural else other for index in range(count))
    else:
        trial.sources.extend(["script"] * count)
    return trial


@lru_cache(1024)
def _convert_cell(cell: bytes, alternative_count: int, protocol_json: str) -> bytes:
    """Return the encoded fields that all the trials of a cell share."""
    old, protocol = Format1Trial.FromString(cell), json.loads(protocol_json or "{}")
    timing, layout = old.timing, old.layout
    sizes = protocol.get("layout", {"size_deg": layout.size_deg})
    size_deg, size_per_pixel = sizes.get("size_deg"), sizes.get("size_deg_per_patch_pixel")
    settings = _FIXED_SETTINGS | {
        "alternatives": alternative_count,
        "held_out": protocol.get("held_out", False),
        "binary_white": protocol.get("binary_white", 0.25),
        "viewing": "timed" if timing.HasField("hold_ms") else "unlimited",
        "ramp_ms": timing.ramp_ms,
        "hold_ms": timing.hold_ms if timing.HasField("hold_ms") else None,
        "feedback_ms": timing.feedback_ms,
        "pause_ms": timing.pause_ms,
        "size_deg": size_deg,
        "size_deg_per_patch_pixel": size_per_pixel,
        "gap_deg": layout.gap_deg,
        "places_deg": [[place.x_deg, place.y_deg] for place in layout.places],
        "background": layout.background,
        "fixation_deg": layout.fixation_deg,
        "wording": _compute_wording_digest(protocol.get("text", {})),
    }
    factors = {"model": old.model, "patch_size": old.patch_size, "condition": old.condition}
    width_deg = size_deg or old.patch_size * (size_per_pixel or 1) or 5.0
    return Trial(
        phase=old.phase,
        factors_json=_encode_json(factors),
        settings_json=_encode_json(settings),
        presentation=_build_presentation(old, _build_items(layout, alternative_count, width_deg)),
    ).SerializeToString()


def _encode_json(values: dict[str, Any]) -> str:
    normalized = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in values.items()
    }
    return json.dumps(normalized, sort_keys=True, ensure_ascii=False, separators=(",", ":"))


def _compute_wording_digest(text: dict[str, str]) -> str:
    custom = {
        key: text[key]
        for key, default in _DEFAULT_TEXT.items()
        if text.get(key, default) != default
    }
    encoded = json.dumps(custom, ensure_ascii=False, separators=(",", ":")).encode()
    return f"w{hashlib.sha256(encoded).hexdigest()[:12]}"


def _build_items(layout: Format1Trial.Layout, count: int, width_deg: float) -> list[Item]:
    if layout.places:
        return [
            Item(texture=index, size_deg=width_deg, place=Place(x_deg=old.x_deg, y_deg=old.y_deg))
            for index, old in enumerate(layout.places)
        ]
    return [
        Item(
            texture=index,
            size_deg=width_deg,
            grid=GridPlace(
                columns=2, rows=count // 2, column=index % 2, row=index // 2, gap_deg=layout.gap_deg
            ),
        )
        for index in range(count)
    ]


def _build_presentation(old: Format1Trial, items: list[Item]) -> Presentation:
    timing, fixation_deg = old.timing, old.layout.fixation_deg
    stimulus = Step(name="stimulus", items=items, ramp_ms=timing.ramp_ms, marker=_STIMULUS_MARKER)
    steps = [Step(name="pause", duration_ms=timing.pause_ms, marker=_PAUSE_MARKER), stimulus]
    if timing.HasField("hold_ms"):
        stimulus.duration_ms = timing.hold_ms
        steps.append(Step(name="answer", marker=_ANSWER_MARKER))
    steps[-1].question.CopyFrom(
        Question(
            options=_build_options(items),
            judgement="natural",
            square=len(items) == 4,
            reminder="Answer now.\n\n{keys}",
        )
    )
    for step in steps:
        step.fixation_deg = fixation_deg
    repeat = Step(
        name="feedback", items=items, duration_ms=timing.feedback_ms, marker=_FEEDBACK_MARKER
    )
    # Format 1 allowed any rounding, so the tolerance stays 0.
    return Presentation(
        background=old.layout.background,
        steps=steps,
        feedback=Feedback(repeat=repeat if timing.feedback_ms else None),
    )


def _build_options(items: list[Item]) -> list[Option]:
    """Buttons are assigned in reading order."""
    size, count = items[0].size_deg, len(items)
    centres = [
        (item.place.x_deg, -item.place.y_deg)
        if item.HasField("place")
        else (2 * size * item.grid.column, 2 * size * item.grid.row)
        for item in items
    ]
    rows: list[list[int]] = []
    if count == 2 and abs(centres[0][0] - centres[1][0]) >= size:
        rows = [[0, 1]]
    else:
        for index in sorted(range(count), key=lambda index: centres[index][1]):
            if not rows or centres[index][1] - centres[rows[-1][0]][1] >= size:
                rows.append([])
            rows[-1].append(index)
    order = [index for row in rows for index in sorted(row, key=lambda index: centres[index][0])]
    labels = _LABELS_BY_ROW_LENGTHS.get(tuple(map(len, rows))) or [
        f"Row {row_index + 1}, number {column + 1}" if len(rows) > 1 else f"Number {column + 1}"
        for row_index, row in enumerate(rows)
        for column in range(len(row))
    ]
    return [
        Option(label=labels[order.index(index)], button=order.index(index), texture=index)
        for index in range(count)
    ]
