"""What a model has learnt, as a page after the figures of Hyvärinen (2010), or as a table."""

from math import isqrt
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from natstim.common.arrays import Array
from natstim.common.pages import Page
from natstim.common.spreadsheets import write_table
from natstim.cortex import figures
from natstim.cortex.comparison import Comparison
from natstim.cortex.findings import findings, other_measures
from natstim.cortex.findings.estimate import CONFIDENCE
from natstim.cortex.findings.finding import CSV_COLUMNS, PAGE_COLUMNS, csv_rows, in_words, page_rows
from natstim.cortex.study import MAX_IMAGES, Study
from natstim.models import Model
from natstim.models.neural.isa import IndependentSubspaces
from natstim.models.neural.mrf import MarkovField
from natstim.models.neural.pooling import Pooled
from natstim.models.neural.sparse import SparseCode
from natstim.models.neural.tica import Topographic
from natstim.models.neural.two_layer import TwoLayer
from natstim.models.neural.v2 import BANDS, ContourUnits

SHOWN_UNITS, SHOWN_INPUTS = 24, 5
FEW_IMAGES = 7


def save_findings(comparison: Comparison, path: Path, overwrite: bool = False) -> None:
    write_table(path, CSV_COLUMNS, csv_rows(findings(comparison)), overwrite)


def cautions(comparison: Comparison) -> list[str]:
    """What the reader of the findings must know."""
    study, control = comparison.study, comparison.control
    said = [
        f"{which} stopped at its limit before it converged."
        for which, each in (("The fit", study), ("The control's fit", control))
        if not each.model.converged
    ]
    if comparison.saved:
        said.append(
            f"The control is fair if the saved model too was fitted to {comparison.count:,} "
            "patches of these images. If not, give its own --images and --count."
        )
    if study.corpus.is_builtin:
        said.append("The built-in corpus is for trying things out. Use --images for a study.")
    if len(study.corpus) < FEW_IMAGES:
        said.append(
            "With so few images, intervals over images are wide, and one image gives none. "
            "A true claim may then not be shown."
        )
    return said


def explore(comparison: Comparison) -> Page:
    """The findings, then the figures in the review's order."""
    study, model = comparison.study, comparison.study.model
    page = Page(f"What {model.name} has learnt")
    page.text(
        f"{len(model.unmixing)} features of {model.patch_size}×{model.patch_size} pixels, probed "
        f"on {study.corpus.name} (images: {len(study.corpus):,}). Seed {model.seed}, model "
        f"{model.digest[:12]}. Numbered figures follow those of Hyvärinen (2010), Topics in "
        "Cognitive Science 2: 251–264; numbers that belong to other models are left out."
    )
    for caution in cautions(comparison):
        page.note(caution)
    _findings(page, comparison)
    study.progress("Drawing", 0)
    if isinstance(model, ContourUnits | MarkovField):
        sections = [_features]
    elif isinstance(model, SparseCode):
        sections = [_responses, _features]
    elif isinstance(model, Topographic):
        sections = [_responses, _tuning, _features]
    else:
        sections = [_responses, _features, _tuning]
    for section in sections + [_contours] * (model.name == "ica"):
        section(page, comparison)
    return page


def _findings(page: Page, comparison: Comparison) -> None:
    found = findings(comparison)
    page.heading("Findings")
    page.text(
        f"Claims shown: {sum(each.shown for each in found)} of {len(found)}. The control is the "
        "same model, fitted to the same images with their phases scrambled, and probed on those. "
        "A claim is shown if its whole interval lies beyond the control's. One that is not shown "
        "may still be true of the model: these images just give no more of it than noise with "
        "their power spectra does, as far as can be told."
    )
    caption = (
        f"Means with {CONFIDENCE:.0%} intervals, over the cells of one fit. Statistics of "
        f"responses are taken within each of up to {MAX_IMAGES} images, and their intervals allow "
        "for the differences between images too."
    )
    page.table(PAGE_COLUMNS, page_rows(found), caption)
    if others := other_measures(comparison):
        page.table(
            ("Measure", "These images", "Phases scrambled"),
            ((name, in_words(ours), in_words(control)) for name, ours, control in others),
            "These are not claims about the structure of the images, so they get no verdict.",
        )


def _responses(page: Page, comparison: Comparison) -> None:
    study, model = comparison.study, comparison.study.model
    page.heading("Responses")
    busy = np.argsort(study.patches.std(axis=(1, 2)))[int(0.95 * len(study.patches))]
    caption = (
        "Figure 1. A patch as a weighted sum of features: the largest terms, then all of them."
    )
    terms = figures.superposition(study.patches[busy], model.basis, study.responses[busy])
    page.figure(terms, caption, "superposition")
    if isinstance(model, SparseCode):
        page.text(f"On average {np.mean(study.responses != 0):.1%} of the atoms are active.")
        return
    caption = (
        "Figures 2 and 3. Responses at unit variance, from all the images together. Sparse ones "
        "are mostly near zero, and now and then large. Differences in contrast between images "
        "lengthen the tails too, and scrambling leaves those."
    )
    sparseness = figures.sparseness(study.responses, comparison.control.responses, study.rng())
    page.figure(sparseness, caption, "sparseness")
    unseen = np.concatenate(study.unseen_by_image)
    caption = (
        "Figure 4. The two features whose squared responses correlate most, the same two after "
        "gain control, and that correlation for all pairs. All the images are taken together."
    )
    page.figure(figures.dependence(unseen, study.gain_control(unseen)), caption, "dependence")


def _features(page: Page, comparison: Comparison) -> None:
    study, model = comparison.study, comparison.study.model
    page.heading("Features")
    page.figure(_drawn_features(study), _features_caption(model), "features")
    caption = "The same for the control, which was fitted to the images with scrambled phases."
    page.figure(_drawn_features(comparison.control), caption, "control")
    if isinstance(model, Topographic):
        caption = "The model's sheet, coloured by the Gabor function that fits each feature best."
        page.figure(figures.maps(study.gabor_fits, model.grid), caption, "maps")
    if isinstance(model, TwoLayer):
        caption = (
            f"Learnt pooling: the {SHOWN_INPUTS} strongest inputs of the model's first units. "
            "Inputs with under a tenth of a unit's largest weight are left blank."
        )
        inputs = _strongest_inputs(model)
        page.figure(figures.sheet(inputs, 3 * SHOWN_INPUTS, SHOWN_INPUTS), caption, "pooling")
    if not isinstance(model, ContourUnits | MarkovField):
        _gabor_table(page, study)


def _drawn_features(study: Study) -> Figure:
    model, columns = study.model, isqrt(len(study.model.unmixing) - 1) + 1
    if isinstance(model, ContourUnits):
        return figures.contour_units(model)
    if isinstance(model, MarkovField):
        return figures.sheet(model.filters[np.argsort(-model.strengths)], 12)
    if isinstance(model, IndependentSubspaces):
        group = model.group_size
        return figures.sheet(model.basis, group * max(round(columns / group), 1), group)
    if isinstance(model, Topographic):
        return figures.sheet(model.basis, model.grid[1])
    return figures.sheet(study.fields if isinstance(model, SparseCode) else model.basis, columns)


def _features_caption(model: Model) -> str:
    if isinstance(model, ContourUnits):
        return (
            "The first units. Each box has a panel for each band "
            f"({', '.join(map(str, BANDS))} cycles per pixel) and a stroke for each complex cell, "
            "thicker for more weight; black is positive."
        )
    if isinstance(model, MarkovField):
        return "The filters, strongest first."
    if isinstance(model, IndependentSubspaces):
        return f"Figure 6. The basis. Each run of {model.group_size} features is one complex cell."
    if isinstance(model, Topographic):
        return "Figure 8. The basis, as it lies on the sheet. Opposite edges meet."
    if isinstance(model, SparseCode):
        return "The atoms, in the whitened image that they are learnt from."
    return "Figure 5. The basis: the pattern that each feature stands for."


def _strongest_inputs(model: TwoLayer) -> Array:
    weights = model.weights[:SHOWN_UNITS]
    order = np.argsort(-weights, axis=1)[:, :SHOWN_INPUTS]
    used = np.take_along_axis(weights, order, axis=1) >= weights.max(axis=1, keepdims=True) / 10
    return np.asarray(model.basis[order.ravel()] * used.reshape(-1, 1, 1))


def _gabor_table(page: Page, study: Study) -> None:
    gabors, phase, explained = study.gabor_fits
    x, y, orientation, frequency, width, length = np.array(gabors)
    columns = {
        "x": x,
        "y": y,
        "orientation (°)": np.degrees(orientation),
        "cycles per pixel": frequency,
        "width": width,
        "length": length,
        "phase (°)": np.degrees(phase),
        "explained": explained,
    }
    rows = enumerate(zip(*columns.values(), strict=True))
    page.table(
        ("feature", *columns),
        ([at, *(f"{value:.2f}" for value in row)] for at, row in rows),
        "Gabor fits to the model's features, in reading order; lengths are in pixels",
        folded=True,
    )


def _tuning(page: Page, comparison: Comparison) -> None:
    study = comparison.study
    populations = {"simple cells": study.simple_tuning}
    if isinstance(study.model, Pooled):
        populations["complex cells"] = study.complex_tuning
    page.heading("Tuning")
    caption = (
        "Figure 7. Responses relative to that to the best Gabor: the median cell, 10% and 90%."
    )
    page.figure(figures.tuning_curves(populations), caption, "tuning")


def _contours(page: Page, comparison: Comparison) -> None:
    by_image = comparison.study.contours_by_image
    mean = by_image[0]._replace(correlations=np.mean([one.correlations for one in by_image], 0))
    page.heading("Contours")
    caption = "How the energies of two fixed Gabors go together within an image, on average."
    page.figure(figures.contour_curves(mean), caption, "contours")
