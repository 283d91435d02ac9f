"""A calibration as a page."""

import numpy as np

from natstim.calibration.fitting import level_means
from natstim.calibration.procedure import describe_place
from natstim.calibration.record import Calibration, Verification
from natstim.common.pages import Page, drawing

PLACE_COLUMNS = ("Place", "White, cd/m²", "Against the centre", "Off linear", "Meter noise")


def summary(calibration: Calibration) -> str:
    curve = calibration.curve
    drift = "Not verified." if calibration.drift is None else f"Drift {calibration.drift:+.2%}."
    return (
        f"{len(calibration.readings):,} readings ({calibration.source}), from {curve.black:.2f} to "
        f"{curve.white:.1f} cd/m²; {calibration.model}. {drift}"
    )


def place_rows(calibration: Calibration) -> list[tuple[str, ...]]:
    return [
        (
            describe_place(one.place_deg),
            f"{one.white:.1f}",
            f"{(one.white - calibration.verifications[0].white) / calibration.curve.white:+z.1%}",
            f"{one.nonlinearity:.2%}",
            _noise(one),
        )
        for one in calibration.verifications
    ]


def _noise(verification: Verification) -> str:
    """The standard error of white: how far off linear even a perfect screen would seem."""
    whites = [luminance for level, luminance in verification.readings if level == 1]
    if len(whites) < 2 or verification.white <= 0:
        return "–"
    return f"{np.std(whites, ddof=1) / np.sqrt(len(whites)) / verification.white:.2%}"


def calibration_page(calibration: Calibration, faults: list[str]) -> Page:
    mode, curve = calibration.mode, calibration.curve
    page = Page(f"Calibration {calibration.id}")
    if mode.simulated:
        page.note("Simulated: this is the simulated rig's CRT, not a monitor.")
    for fault in faults:
        page.note(f"Not stored. {fault}")
    width, height = mode.resolution
    page.text(f"{calibration.date:%Y-%m-%d %H:%M} UTC; {mode.encoding} at {width}×{height}.")
    page.text(summary(calibration))
    levels, means, _ = level_means(calibration.readings)
    with drawing(height=2.6) as figure:
        fit, misfit, *rest = figure.subplots(1, 3 if calibration.verifications else 2)
        grid = np.linspace(0, 1, 257)
        fit.plot(grid, curve.luminance(grid))
        fit.plot(levels, means, ".", color="black", markersize=2, rasterized=len(levels) > 1000)
        fit.set(title="Readings and curve", xlabel="Drive level", ylabel="Luminance (cd/m²)")
        errors = 100 * (means - curve.luminance(levels)) / (curve.white - curve.black)
        misfit.plot(levels, errors, ".", color="black", markersize=2, rasterized=len(levels) > 1000)
        misfit.set(title="Readings minus curve", xlabel="Drive level", ylabel="% of the range")
        misfit.axhline(0, color="0.7", linewidth=0.6, zorder=0)
        for axes in rest:
            for one in calibration.verifications:
                asked, got, _ = level_means(one.readings)
                line = np.polyval(np.polyfit(asked, got, 1), asked)
                axes.plot(
                    asked,
                    100 * (got - line) / (curve.white - curve.black),
                    ".-",
                    label=describe_place(one.place_deg),
                )
            axes.set(
                title="Corrected, minus a line",
                xlabel="Luminance asked for",
                ylabel="% of the range",
            )
            axes.legend(fontsize=6, loc="upper left", bbox_to_anchor=(1, 1))
    page.figure(figure, "Each point is the mean of one level's readings.", "calibration")
    if calibration.verifications:
        page.table(
            PLACE_COLUMNS, place_rows(calibration), "With the correction on; shares of the range."
        )
    return page
