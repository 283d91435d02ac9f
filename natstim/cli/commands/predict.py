from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from natstim.cli.options import Images, Models, Overwrite, Transfer, open_corpus
from natstim.common.files import check_new
from natstim.common.folders import fits_folder
from natstim.common.progress import silent
from natstim.errors import InputError

if TYPE_CHECKING:
    from natstim.evaluation.trial_critic import Verdict
    from natstim.observer.prediction import Prediction

app = typer.Typer()

SOURCE = "prediction by a simulated observer"
COLUMNS = (
    "percent_correct",
    "standard_error",
    "null_percent_correct",
    "null_above_chance",
    "observers_needed",
    "cues",
    "protocol",
    "corpus",
    "alternatives",
    "source",
    "task",
    "reference",
)
HEADINGS = ("% correct", "null", "observers")


@app.command()
def predict(
    name: Annotated[
        str, typer.Argument(metavar="PROTOCOL", help="A built-in protocol, or a TOML file.")
    ],
    images: Images = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Also save the table.")
    ] = None,
    transfer: Transfer = None,
    models: Models = None,
    overwrite: Overwrite = False,
) -> None:
    """Predict people's percent correct in a protocol. Needs no rig."""
    from natstim.cli import terminal
    from natstim.common.spreadsheets import write_table
    from natstim.evaluation.null_control import measure_null
    from natstim.evaluation.tasks import arrangements_of
    from natstim.experiment.protocol import load_protocol
    from natstim.observer import prediction
    from natstim.stimuli.generator import Generator
    from natstim.stimuli.saved import load_saved_models

    protocol = load_protocol(name)
    if out:
        if out.suffix.lower() != ".csv":
            raise InputError(f"--out must name a .csv file, not {out}.")
        check_new(out, overwrite)
    corpus = open_corpus(images, transfer)
    if not images and protocol.corpus not in ("", corpus.name):
        raise InputError(
            f"{name} uses the corpus {protocol.corpus!r}. Give its folder with --images."
        )
    saved = load_saved_models(models) if models else None
    generator = Generator({protocol.corpus or corpus.name: corpus}, fits_folder(), saved)
    with terminal.progress_bar() as progress:
        corpus.compute_digest(progress)
        predictions = prediction.predict(protocol, generator, progress)
        nulls = []
        for cell in (each.cell for each in predictions):
            task = protocol.task_for(cell)
            request = task.request(cell.model, cell.condition)
            nulls.append(measure_null(generator, request, arrangements_of(task), silent))
            progress("Running the null control", len(nulls) / len(predictions))
    rows = list(zip(predictions, nulls, strict=True))
    seen = [name for name, _ in predictions[0].cell.levels]

    chances = " or ".join(dict.fromkeys(f"{100 * null.chance:.0f}%" for null in nulls))
    terminal.out.print(
        f"This is a {SOURCE}, not a measurement.\n"
        f"Protocol {protocol.name}, task {protocol.task}, corpus {corpus.name}, chance {chances}.\n"
        "It knows nothing of timing, masks, size or eccentricity."
    )
    if unseen := [name for name in protocol.varied if name not in seen]:
        terminal.out.print(f"So it says nothing of the effect of {' or '.join(unseen)}.")
    terminal.out.print()
    terminal.print_table(
        ("model", "size", "condition", *seen, *HEADINGS, f"{protocol.reference} texture has"),
        (_printed(*row) for row in rows),
    )
    terminal.out.print(
        "\nnull: a learnt critic's percent correct with the model's own samples as photographs.\n"
        "observers: how many tell the cell from chance (5% level, 80% power); - if it is at chance,"
        " or in a track."
    )
    if any(null.above_chance for null in nulls):
        terminal.out.print(
            "!: above chance even against a perfect model. The procedure adds a cue, and the report"
            " will test against that level."
        )
    if corpus.is_builtin:
        terminal.out.print("The built-in corpus is no basis for a study. Give yours with --images.")
    if out:
        # The number of alternatives has a column in any case.
        levels = [name for name in seen if name != "alternatives"]
        table = (
            (
                *each.cell[:3],
                *_saved(each, null),
                *(protocol.name, corpus.name, protocol.task_for(each.cell).count, SOURCE),
                *(protocol.task, protocol.reference, *map(dict(each.cell.levels).get, levels)),
            )
            for each, null in rows
        )
        write_table(out, ("model", "patch_size", "condition", *COLUMNS, *levels), table, overwrite)
        terminal.notes.print(f"Wrote {out}")


def _printed(prediction: Prediction, null: Verdict) -> tuple[object, ...]:
    return (
        *prediction.cell[:3],
        *(f"{level:g}" for _, level in prediction.cell.levels),
        f"{prediction.score.percent_correct:.0f}",
        f"{100 * null.share_correct:.0f}{' !' * null.above_chance}",
        prediction.observers_needed or "-",
        ", ".join(prediction.score.cues) or "-",
    )


def _saved(prediction: Prediction, null: Verdict) -> tuple[object, ...]:
    score = prediction.score
    return (
        round(score.percent_correct, 1),
        round(score.standard_error, 1),
        round(100 * null.share_correct, 1),
        null.above_chance,
        prediction.observers_needed,
        "; ".join(score.cues),
    )
