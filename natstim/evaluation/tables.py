"""An evaluation as a table to read, a table to keep, and a page."""

from collections.abc import Sequence

from natstim.common.pages import PAGE_WIDTH, Page, drawing, for_browser
from natstim.evaluation.comparison import Evaluation

COLUMNS = (
    "model",
    "patch_size",
    "bits",
    "critic_percent",
    "predicted_percent",
    "critic_ci_low",
    "critic_ci_high",
    "log_likelihood",
    "held_out",
    "predicted_by",
)
HEADINGS = ("model", "size", "bits", "critic %", "95% interval", "predicted % (simulated)")
_EXAMPLES_IN_A_ROW = 5


def saved_row(row: Evaluation) -> tuple[object, ...]:
    return (
        row.model,
        row.patch_size,
        row.bits and round(row.bits, 4),
        round(row.critic.percent_correct, 1),
        round(row.predicted_percent, 1),
        *(round(end, 1) for end in row.critic.interval),
        row.log_likelihood and round(row.log_likelihood, 3),
        row.held_out,
        "simulated observer",
    )


def printed_row(row: Evaluation) -> tuple[object, ...]:
    return (
        row.model if row.held_out else f"{row.model} *",
        row.patch_size,
        "–" if row.bits is None else f"{row.bits:.3f}",
        f"{row.critic.percent_correct:.1f}",
        "{:.1f} to {:.1f}".format(*row.critic.interval),
        f"{row.predicted_percent:.0f}",
    )


def legend(rows: Sequence[Evaluation]) -> list[str]:
    lines = [
        "bits: the likelihood of the test images, as a gain over a Gaussian per component.",
        "critic: how often a small network tells single patches from natural ones. Chance is 50.",
        "predicted: a simulated observer's percent correct with whole textures. Chance is 50.",
    ]
    if not all(row.held_out for row in rows):
        lines.append(
            "*: may have been fitted to the test images too, so its figures may flatter it. "
            "Samples are then tested against all the images. Give other photographs with "
            "--test-images."
        )
    return lines


def evaluation_page(rows: Sequence[Evaluation], images: str) -> Page:
    page = Page("Models side by side")
    page.text(images)
    page.table(HEADINGS, map(printed_row, rows))
    for line in legend(rows):
        page.text(line)
    for size in dict.fromkeys(row.patch_size for row in rows):
        page.heading(f"Textures of {size}×{size} patches")
        these = [row for row in rows if row.patch_size == size]
        for first in range(0, len(these), _EXAMPLES_IN_A_ROW):
            _add_examples(page, these[first : first + _EXAMPLES_IN_A_ROW])
    return page


def _add_examples(page: Page, rows: Sequence[Evaluation]) -> None:
    with drawing(PAGE_WIDTH, 3.0) as figure:
        panels = figure.subplots(2, _EXAMPLES_IN_A_ROW)
        for axes in panels.flat:
            axes.set_axis_off()
        for column, row in zip(panels.T, rows, strict=False):
            for axes, title, texture in zip(
                column, ("natural", row.model), row.example, strict=True
            ):
                axes.imshow(for_browser(texture), vmin=0, vmax=255)
                axes.set_title(title)
    page.figure(figure, "Each column is one trial, on a grey scale of its own.", "examples")
