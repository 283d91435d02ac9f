"""Fit the observer to the paper's Table 2, and test it on models that the fit did not see.

python -m benchmarks.observer              the fit, and leave-one-model-out figures
python -m benchmarks.observer findings     Experiments 2 to 4, with no refit
python -m benchmarks.observer null         the null control, by model and manipulation
python -m benchmarks.observer picture      docs/observer.png, from the built-in corpus
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import datasets, print_table
from natstim.analysis.paper import human_results, model_order
from natstim.common.folders import fits_folder
from natstim.common.pages import drawing, for_browser
from natstim.common.progress import silent
from natstim.evaluation.null_control import measure_null
from natstim.experiment.protocol import Cell, load_protocol
from natstim.images import Corpus
from natstim.observer.learning import FITTED, Traits
from natstim.observer.prediction import simulate
from natstim.observer.simulated_sessions import Sessions, cell_cues
from natstim.stimuli.generator import Generator
from natstim.stimuli.manipulations import MANIPULATIONS
from natstim.stimuli.request import UNPERTURBED, Request

NOISES = (0.38, 0.42, 0.46, 0.5)
CONTRAST_GAINS = (1.3, 1.6, 1.9, 2.2)
LEARNING_RATES = (0.02, 0.1, 0.5)
TARGET_CORRELATION, TARGET_ERROR = 0.90, 5.0
LATER_PROTOCOLS = ("exp2-global", "exp2-sample", "exp3", "exp4", "exp4-mec", "exp4-corrected")
NULL_MODELS = ("rnd", "ica", "l2", "mec2", "mec16", "gps")


def van_hateren():
    return Generator({"vanhateren": Corpus(datasets() / "vanhateren")}, fits_folder())


def table_2():
    return human_results().set_index(["model", "patch_size"]).percent_correct.sort_index()


def simulate_grid(generator):
    """Percent correct: a row for each Traits, a column for each (model, patch size)."""
    runs = []
    for protocol in map(load_protocol, ("exp1", "exp1-mec")):
        sessions = Sessions(protocol)
        cues = {cell: cell_cues(generator.generate, protocol, cell) for cell in sessions.cells}
        runs.append((sessions, cues))
    grid = [Traits(*values) for values in product(NOISES, CONTRAST_GAINS, LEARNING_RATES)]
    rows = [
        pd.Series(
            {
                cell[:2]: 100 * shares.mean()
                for sessions, cues in runs
                for cell, shares in sessions.run(cues, traits).items()
            }
        )
        for traits in grid
    ]
    return pd.DataFrame(rows, index=grid).rename_axis(columns=["model", "patch_size"])


def best_traits(grid, people):
    return ((grid[people.index] - people) ** 2).sum(axis=1).idxmin()


def leave_one_model_out(grid, people):
    return pd.concat(
        grid.loc[best_traits(grid, people.drop(model)), people.loc[[model]].index]
        for model in people.index.unique(0)
    )


def fit():
    people = table_2()
    grid = simulate_grid(van_hateren())
    best, left_out = best_traits(grid, people), leave_one_model_out(grid, people)
    print(f"Fitted to all {len(people)} cells: {best}\nShipped: {FITTED}")
    rows = [
        (name, f"{cells.corr(people, 'spearman'):.3f}", f"{(cells - people).abs().mean():.2f}")
        for name, cells in (("each model left out", left_out), ("all cells", grid.loc[best]))
    ]
    target = "target, left out", f"at least {TARGET_CORRELATION:.2f}", f"at most {TARGET_ERROR:g}"
    print_table(("fit", "rank correlation", "mean absolute error, points"), [*rows, target])
    pairs = left_out.combine(people, "{:.0f} ({:.0f})".format)
    print_frame(pairs.unstack().loc[human_results().model.unique()], "left out (people)")


def findings():
    generator, rows = van_hateren(), {}
    for name in LATER_PROTOCOLS:
        protocol = load_protocol(name)
        for cell, score in simulate(protocol, generator.generate).items():
            cells = rows.setdefault(f"{name}: {cell.condition}", {})
            cells.setdefault(cell.model, []).append(score.percent_correct)
    means = pd.DataFrame(rows).T.map(lambda sizes: f"{np.mean(sizes):.0f}", na_action="ignore")
    print_frame(means[sorted(means, key=model_order)], "predicted, mean over sizes")


def null():
    generator, rows = van_hateren(), {}
    trials = {name: {"manipulations": [name]} for name in MANIPULATIONS.names()}
    trials = {
        UNPERTURBED: {},
        "4 alternatives": {"alternatives": 4},
        "morph 0.5": {"morph": 0.5},
    } | trials
    trials["independent, morph 0.5"] = trials["independent"] | {"morph": 0.5}
    for (label, fields), model in product(trials.items(), NULL_MODELS):
        verdict = measure_null(generator, Request(model, 5, 0, **fields), (), silent)
        shown = f"{100 * verdict.share_correct:.0f}{'!' * verdict.above_chance}"
        rows.setdefault(label, {})[model] = shown
    print_frame(pd.DataFrame(rows).T, "null control, 5×5")


def picture():
    generator = Generator({"builtin": Corpus.builtin()}, fits_folder())
    protocol = load_protocol("mix").model_copy(update={"patch_sizes": (5,)})
    scores = simulate(protocol, generator.generate)
    percent = {cell: score.percent_correct for cell, score in scores.items()}
    with drawing(7, 2.55 * len(protocol.patch_sizes)) as figure:
        panels = figure.subplots(len(protocol.patch_sizes), 1 + len(protocol.models), squeeze=False)
        for row, size in zip(panels, protocol.patch_sizes, strict=True):
            shown = {}
            for model in protocol.models:
                request = Request(model, size, seed=1, natural=0, held_out=True)
                natural, shuffled = generator.generate(request).textures
                # Each pair is scaled by itself; the shared natural texture gives the common scale.
                shown[f"natural, {size}×{size}"] = natural / natural.std()
                title = f"{model}: {percent[Cell(model, size, UNPERTURBED)]:.0f}% predicted"
                shown[title] = shuffled / natural.std()
            textures = np.array([texture - texture.mean() for texture in shown.values()])
            textures = (textures - textures.min()) / np.ptp(textures)
            for axes, title, texture in zip(row, shown, for_browser(textures), strict=True):
                axes.imshow(texture, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
                axes.set_title(title)
                axes.set_axis_off()
        figure.savefig(Path(__file__).parents[1] / "docs" / "observer.png", dpi=130)
    print_table(("model", "predicted"), ((cell.model, f"{p:.1f}") for cell, p in percent.items()))


def print_frame(frame, corner):
    print_table([corner, *map(str, frame.columns)], frame.fillna("").itertuples())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fit, findings, null, picture)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", nargs="?", choices=parts, default="fit")
    parts[parser.parse_args().part]()
