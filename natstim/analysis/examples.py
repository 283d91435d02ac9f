"""Figures made from the stored stimuli: what they look like, and what shuffling did to them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from natstim.analysis.accuracy import levels_of
from natstim.analysis.datasets import Dataset
from natstim.analysis.figures.layout import grid_of_panels
from natstim.analysis.figures.panels import Look, label, legend
from natstim.common.pages import COLOURS, PAGE_WIDTH, Page, drawing, for_browser
from natstim.stimuli.request import NATURAL, UNPERTURBED
from natstim.stimuli.stimulus import TILES

Array = NDArray[np.float32] | NDArray[np.float64]
PAIRS_ACROSS = 6


@dataclass(frozen=True)
class Stimuli:
    """Where a report finds what the trial table only names."""

    textures: Callable[[list[str]], Iterable[Array]]
    """The textures with these digests."""
    filters: Callable[[str, str, int, str], Array | None] | None = None
    """From corpus, model, patch size and the fit's digest, its filters if they are at hand."""


class _Example(NamedTuple):
    trial: dict[Any, Any]
    pair: list[Array]
    """The reference's texture, which is usually natural, and the model's."""


def add_examples(page: Page, data: Dataset, stimuli: Stimuli) -> None:
    trials = data.trials[(data.trials["textures"] != "") & data.trials["natural"].notna()]
    strongest = " at its highest morph" if "morph" in data.factors else ""
    if strongest:
        trials = trials.sort_values("morph", ascending=False, kind="stable")
    conditions = {
        condition: _examples(trials[trials["condition"] == condition], data, stimuli)
        for condition in levels_of(trials["condition"])
    }
    if any(conditions.values()):
        page.heading("Stimuli", 3)
    for condition, examples in conditions.items():
        if not examples:
            continue
        page.figure(
            _gallery(examples, data.facts["reference"]),
            f"Condition {condition}: an example from each model's test trials{strongest}, "
            "encoded for an ordinary screen (after Figures 4, 7, 9 and 11).",
            f"pool {data.number} textures {condition}",
        )
        shuffled = [model for model, each in examples.items() if _is_shuffle(each.trial, data)]
        if condition == UNPERTURBED and shuffled:
            chosen = [model for model in ("ica", "lp") if model in shuffled] or shuffled[:1]
            page.figure(
                _shuffling([_responses(data, examples[model], stimuli) for model in chosen]),
                "What shuffling does, in the 64 patches of a trial above (after Figure 3). In its "
                "own basis, a model of independent components keeps each marginal and changes the "
                "norms; a spherical model does the opposite. A row shows pixels instead where the "
                "filters of its fit were not at hand. Units are the natural set's standard "
                "deviation and its median norm.",
                f"pool {data.number} shuffling",
            )


def _is_shuffle(trial: dict[Any, Any], data: Dataset) -> bool:
    """Whether the model's texture is a shuffle of all the natural one's patches."""
    return bool(
        trial["model_digest"]
        and "samples:" not in trial["sources"]
        and data.facts["judgement"] == data.facts["reference"] == NATURAL
        and not trial.get("morph", data.facts.get("morph", 1)) < 1
    )


def _examples(trials: pd.DataFrame, data: Dataset, stimuli: Stimuli) -> dict[str, _Example]:
    """At the largest of the sizes that the most models have."""
    having = trials.groupby("patch_size")["model"].transform("nunique")
    best = trials.assign(having=having).sort_values(["having", "patch_size"], ascending=False)
    firsts = best.drop_duplicates(["model", "patch_size", "sources"])
    examples = {}
    for model in levels_of(firsts["model"]):
        own = firsts[firsts["model"] == model]
        # A yes-no trial has one texture, so a pair may take two trials.
        candidates = own[own["patch_size"] == own["patch_size"].iloc[0]].head(20).to_dict("records")
        kinds = zip(*(_digests(trial, data) for trial in candidates), strict=True)
        digests = [next(filter(None, kind), "") for kind in kinds]
        if all(digests):
            examples[model] = _Example(candidates[0], list(stimuli.textures(digests)))
    return examples


def _digests(trial: dict[Any, Any], data: Dataset) -> tuple[str, str]:
    """Of a texture of the reference, and of one of the model; empty where the trial has none."""
    digests, sources = trial["textures"].split("|"), trial["sources"].split("|")
    made = [source.removeprefix("shuffle:").removeprefix("samples:") for source in sources]
    by_maker = dict(zip(made, digests, strict=False))
    pair = by_maker.get(data.facts["reference"], ""), by_maker.get(trial["model"], "")
    if any(pair) or data.facts["judgement"] != NATURAL or len(digests) < data.alternatives:
        return pair
    # A lab's own textures, or a table of format 1. The right answer is the natural one's place.
    natural = int(trial["natural"])
    return digests[natural], digests[(natural - 1) % data.alternatives]


def _gallery(examples: dict[str, _Example], reference: str) -> Figure:
    """All in one pair of axes, in which a texture is one unit wide, since axes are slow to draw."""
    rows = math.ceil(len(examples) / PAIRS_ACROSS)
    across = math.ceil(len(examples) / rows)
    step, title, names = 1.06, 0.3, 0.2
    width, height = names + step * across, rows * (2 * step + title)
    inches = min(1.5, PAGE_WIDTH / width)
    with drawing(inches * width, inches * height) as figure:
        axes = figure.add_axes((0, 0, 1, 1))
        figure.set_layout_engine(None)
        for place, (model, (trial, pair)) in enumerate(examples.items()):
            row, column = divmod(place, across)
            x, top, size = (
                names + step * column,
                title + row * (2 * step + title),
                trial["patch_size"],
            )
            name = f"{model}, {size}×{size}" if size else model
            axes.text(x + 0.5, top - 0.04, label(name, 16), ha="center", va="bottom")
            for y, kind, texture in zip((top, top + step), (reference, "model"), pair, strict=True):
                tall, wide = np.array(texture.shape) / max(texture.shape)
                extent = (x, x + wide, y + tall, y)
                axes.imshow(for_browser(texture), vmin=0, vmax=255, extent=extent)
                if not column:
                    axes.text(
                        x - 0.04, y + 0.5, label(kind, 16), ha="right", va="center", rotation=90
                    )
        axes.set(xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
    return figure


@dataclass(frozen=True)
class _Responses:
    title: str
    part: str
    sets: list[Array]
    """For the natural and the model's texture: (patches, components)."""
    norms: list[Array]


def _responses(data: Dataset, example: _Example, stimuli: Stimuli) -> _Responses:
    trial, pair = example
    model, size = trial["model"], int(trial["patch_size"])
    # Luminance is a linear map of the log values, so the patches come back but for one factor.
    tiles = [each.reshape(TILES, size, TILES, size).swapaxes(1, 2) for each in pair]
    sets: list[Array] = [each.reshape(-1, size * size).astype(float) for each in tiles]
    sets = [each - each.mean(axis=1, keepdims=True) for each in sets]
    find = stimuli.filters
    filters = find(data.corpus, model, size, trial["model_digest"]) if find else None
    if filters is not None:
        sets = [each @ filters.reshape(len(filters), -1).T for each in sets]
    norms = [np.linalg.norm(each, axis=1) for each in sets]
    return _Responses(
        title=label(f"{model}: {'pixels' if filters is None else 'its own basis'}"),
        part="Pixel" if filters is None else "Component",
        sets=[each / (sets[0].std() or 1) for each in sets],
        norms=[each / (np.median(norms[0]) or 1) for each in norms],
    )


def _shuffling(rows: list[_Responses]) -> Figure:
    with grid_of_panels(3 * len(rows), 3, PAGE_WIDTH, 2.0 * len(rows), False) as (figure, grid):
        looks: dict[str, Look] = {
            name: {"color": colour, "marker": marker, "markersize": 3, "linestyle": ""}
            for name, colour, marker in zip(("natural", "shuffled"), COLOURS, "ox", strict=False)
        }
        for at, row in enumerate(rows):
            joint, marginal, radial = grid[3 * at : 3 * at + 3]
            for values, look in zip(row.sets, looks.values(), strict=True):
                joint.plot(*values.T[:2], **look)
            _histograms(marginal, [values[:, 0] for values in row.sets])
            _histograms(radial, row.norms)
            joint.set(xlabel=f"{row.part} 1", ylabel=f"{row.part} 2", title=row.title)
            marginal.set(xlabel=f"{row.part} 1", ylabel="Patches", title="Marginal")
            radial.set(xlabel="Euclidean norm of a patch", ylabel="Patches", title="Norms")
        for axes in grid:
            axes.locator_params(nbins=3, integer=True)
        legend(figure, looks, below=True)
    return figure


def _histograms(axes: Axes, pair: list[Array]) -> None:
    edges = np.histogram_bin_edges(pair, 15)
    natural, shuffled = (np.histogram(values, edges)[0] for values in pair)
    axes.stairs(natural, edges, color=COLOURS[0], fill=True, alpha=0.4)
    axes.stairs(shuffled, edges, color=COLOURS[1])
