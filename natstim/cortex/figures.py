"""Drawings of features, their statistics and their tuning."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from natstim.common.arrays import Array
from natstim.common.pages import COLOURS, PAGE_WIDTH, drawing
from natstim.cortex.contour_statistics import Contours
from natstim.cortex.receptive_fields import GaborFits
from natstim.cortex.statistics import energy_correlations, kurtosis, off_diagonal
from natstim.cortex.tuning_curves import Tuning
from natstim.models.neural.v2 import BANDS, ContourUnits, complex_cells

SHOWN_TERMS = 4


def sheet(features: Array, columns: int, group: int = 0) -> Figure:
    """Features in reading order, each at full contrast, with a wider gap after each `group`."""
    size, rows = features.shape[-1], -(-len(features) // columns)
    lefts = np.arange(columns) * (size + 1) + (np.arange(columns) // group * 4 if group else 0)
    canvas = np.ones((rows * (size + 1) - 1, lefts[-1] + size))
    for index, feature in enumerate(features):
        top, left = index // columns * (size + 1), lefts[index % columns]
        canvas[top : top + size, left : left + size] = feature / (np.abs(feature).max() or 1)
    with drawing(PAGE_WIDTH, PAGE_WIDTH * canvas.shape[0] / canvas.shape[1]) as figure:
        _picture(figure.subplots(), canvas)
    return figure


def superposition(patch: Array, basis: Array, responses: Array) -> Figure:
    order = np.argsort(-np.abs(responses) * np.linalg.norm(basis, axis=(1, 2)))[:SHOWN_TERMS]
    panels = [(patch, "patch ≈")] + [(basis[at], f"{responses[at]:+.1f} ×") for at in order]
    panels.append((np.tensordot(responses, basis, 1), "+ … ="))
    with drawing(height=1.4) as figure:
        for axes, (picture, title) in zip(figure.subplots(1, len(panels)), panels, strict=True):
            _picture(axes, picture)
            axes.set_title(title)
    return figure


def sparseness(responses: Array, control: Array, rng: np.random.Generator) -> Figure:
    standard = responses / responses.std(axis=0)
    typical = standard[:, np.argsort(kurtosis(standard))[standard.shape[1] // 2]]
    with drawing(height=2.6) as figure:
        panels = figure.subplot_mosaic("ac;bc")
        traces = rng.standard_normal(300), typical[:300]
        for key, trace, name, colour in zip(
            "ab", traces, ("Gaussian", "a feature"), (COLOURS[2], COLOURS[0]), strict=True
        ):
            panels[key].plot(trace, linewidth=0.6, color=colour)
            panels[key].set(ylim=(-6, 6), ylabel=name)
        panels["b"].set_xlabel("patch")
        axes, edges = panels["c"], np.linspace(0, 6, 41)
        at = (edges[1:] + edges[:-1]) / 2
        for each, name in (responses, "all features"), (control, "phases scrambled"):
            counts, _ = np.histogram(np.abs(each / each.std(axis=0)), edges)
            axes.semilogy(at, counts / each.size / edges[1], label=name)
        axes.plot(at, np.sqrt(2 / np.pi) * np.exp(-(at**2) / 2), "-.", label="Gaussian")
        axes.plot(at, np.sqrt(2) * np.exp(-np.sqrt(2) * at), ":", label="Laplacian")
        axes.set(xlabel="size of response", ylabel="density", ylim=(1e-4, 3))
        axes.legend()
    return figure


def dependence(responses: Array, normalised: Array) -> Figure:
    energies = energy_correlations(responses)
    pair = list(np.unravel_index(np.triu(energies, 1).argmax(), energies.shape))
    with drawing(height=2.4) as figure:
        before, after, spread = figure.subplots(1, 3)
        for axes, each, name in (
            (before, responses, "before gain control"),
            (after, normalised, "after gain control"),
        ):
            first, second = (each / each.std(axis=0))[:, pair].T
            axes.plot(first, second, ".", markersize=1, rasterized=True, color="black")
            axes.set(xlim=(-9, 9), ylim=(-9, 9), aspect=1, title=name)
            axes.set(xlabel="response of one feature", ylabel="response of the other")
            values = off_diagonal(energy_correlations(each))
            spread.hist(
                values, np.linspace(-0.1, 0.5, 61), histtype="step", density=True, label=name
            )
        spread.set(xlabel="correlation of squared responses", ylabel="pairs", yticks=[])
        spread.set_ylim(top=1.35 * spread.get_ylim()[1])
        spread.legend()
    return figure


def tuning_curves(populations: dict[str, Tuning]) -> Figure:
    labels = "phase (degrees)", "shift (cycles)", "orientation (degrees)"
    with drawing(height=0.3 + 1.7 * len(populations)) as figure:
        grid = figure.subplots(len(populations), 3, sharex="col", sharey=True, squeeze=False)
        for row, (name, tuning) in zip(grid, populations.items(), strict=True):
            for axes, curve, label in zip(row, tuning, labels, strict=True):
                steps = np.degrees(curve.steps) if "degrees" in label else curve.steps
                for line, style in zip(curve.percentiles(), ":-:", strict=True):
                    axes.plot(steps, line, style, color="black")
                axes.set(xlabel=label, ylabel=f"response of {name}", ylim=(0, 1.2))
                axes.label_outer()
    return figure


def maps(fits: GaborFits, grid: tuple[int, int]) -> Figure:
    x, y, orientation, frequency, _, _ = np.array(fits.gabors)
    panels = (
        ("orientation (°)", np.degrees(orientation), "hsv", (0, 180)),
        ("cycles per pixel", frequency, "viridis", None),
        ("x (pixels)", x, "coolwarm", None),
        ("y (pixels)", y, "coolwarm", None),
        ("phase (°)", np.degrees(fits.phase) % 180, "hsv", (0, 180)),
    )
    with drawing(height=2.0) as figure:
        for axes, (title, values, colours, limits) in zip(
            figure.subplots(1, 5), panels, strict=True
        ):
            image = axes.imshow(values.reshape(grid), colours, clim=limits)
            axes.set(title=title, xticks=[], yticks=[])
            figure.colorbar(image, location="bottom")
    return figure


def contour_curves(contours: Contours) -> Figure:
    with drawing(height=2.4) as figure:
        curves, table = figure.subplots(1, 2)
        for name in "collinear", "parallel", "orthogonal":
            curves.plot(contours.distances, getattr(contours, name), "o-", label=name)
        curves.set(
            xlabel="distance (pixels)", ylabel="energy correlation", xticks=contours.distances
        )
        curves.legend()
        degrees = np.degrees(contours.angles)
        mesh = table.pcolormesh(degrees, degrees, contours.correlations[1].T, cmap="viridis")
        table.set(xlabel="direction of offset (°)", ylabel="relative orientation (°)")
        figure.colorbar(mesh, label=f"at {contours.distances[1]:g} pixels")
    return figure


def contour_units(model: ContourUnits, count: int = 24, columns: int = 4) -> Figure:
    x, y, angle, *_ = np.array(complex_cells(model.patch_size))
    x = x + (model.patch_size + 2) * np.arange(len(BANDS))[:, None, None, None]
    centres, reach = np.stack([x, y], -1), 1.9 * np.stack([np.cos(angle), np.sin(angle)], -1)
    strokes = np.stack([centres - reach, centres + reach], -2).reshape(-1, 2, 2)
    patterns = model.patterns[:count]
    rows = -(-len(patterns) // columns)
    with drawing(height=0.75 * rows) as figure:
        for place, pattern in enumerate(patterns, 1):
            weights = pattern.ravel() / np.abs(pattern).max()
            colours = np.where(weights > 0, "black", COLOURS[1]).tolist()
            axes = figure.add_subplot(rows, columns, place, aspect=1, xticks=[], yticks=[])
            axes.add_collection(
                LineCollection(list(strokes), colors=colours, linewidths=2 * weights**2)
            )
            for band in range(1, len(BANDS)):
                axes.axvline((band - 0.5) * (model.patch_size + 2), color="0.85", linewidth=0.5)
            axes.spines[:].set(visible=True, color="0.6")
            axes.autoscale()
    return figure


def _picture(axes: Axes, values: Array) -> None:
    axes.imshow(values, vmin=-np.abs(values).max(), vmax=np.abs(values).max())
    axes.set_axis_off()
