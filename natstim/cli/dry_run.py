"""What `natstim run --dry-run` prints: the trials as CSV, and a summary on standard error."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from natstim.cli.terminal import notes
from natstim.common.folders import fits_folder
from natstim.common.spreadsheets import write_rows
from natstim.control.compiling import Compiler
from natstim.control.preparation import subject_id
from natstim.experiment.counterbalancing import balanced_latin_square
from natstim.experiment.phases import PHASES, TEST, TRAINING
from natstim.experiment.plan import PlannedTrial, estimate_seconds, fresh_seed, plan_trials
from natstim.experiment.protocol import Protocol
from natstim.experiment.study import Study


def print_plan(
    experiment: Protocol | Study, subject: str, seed: int | None, corpus: str, models: Path | None
) -> None:
    """For a study, the sessions of the first participant."""
    subject, seed = subject and subject_id(subject), fresh_seed() if seed is None else seed
    is_study = isinstance(experiment, Study)
    protocols = experiment.protocols_of(1) if isinstance(experiment, Study) else [experiment]
    rows, lines = [], []
    for protocol in protocols:
        protocol = _checked(
            protocol if protocol.table else protocol.with_corpus(corpus or protocol.corpus), models
        )
        plan = plan_trials(protocol, seed, 0 if is_study else None)
        compiler = Compiler(protocol, plan)
        rows += [_row(subject, protocol, compiler, trial) for trial in plan]
        length = f"{protocol.name}: " * is_study + f"{_length(protocol, plan)} Seed {seed}."
        if length not in lines:
            lines += [length, *_tracks(protocol, compiler, plan)]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    write_rows(sys.stdout, columns, (map(row.get, columns) for row in rows))
    if isinstance(experiment, Study):
        lines += _orders(experiment)
    notes.print("\n".join(lines))


def _checked(protocol: Protocol, models: Path | None) -> Protocol:
    from natstim.images import Corpus
    from natstim.stimuli.generator import Generator
    from natstim.stimuli.saved import load_saved_models

    # Only the rig knows its corpora, so any name passes here.
    corpora = {protocol.corpus: Corpus.builtin()}
    generator = Generator(corpora, fits_folder(), load_saved_models(models) if models else None)
    return protocol.check_names(lambda requests: list(map(generator.check, requests)))


def _row(
    subject: str, protocol: Protocol, compiler: Compiler, trial: PlannedTrial
) -> dict[str, object]:
    factors = compiler.factors(trial)
    row: dict[str, object] = {
        "subject": subject,
        "protocol": protocol.name,
        "corpus": protocol.corpus,
        "trial": trial.number,
        "phase": trial.phase,
        **{name: factors[name] for name in ("model", "patch_size", "condition")},
        "alternatives": trial.task.count,
        "natural": trial.answer,
        "seed": trial.seed,
        "set_seed": None if trial.row else trial.set_seed,
        **factors,
    }
    if trial.row:
        row["pictures"] = "|".join(trial.row.pictures)
    if trial.adaptive:
        row["track"] = compiler.track_numbers[trial.cell]
    return row | ({"spare": True} if trial.spare else {})


def _length(protocol: Protocol, plan: Sequence[PlannedTrial]) -> str:
    counts = Counter(trial.phase for trial in plan if not trial.spare)
    phases = (f"{counts[p]} {p}" for p in PHASES if counts[p] or p in (TRAINING, TEST))
    spares = len(plan) - counts.total()
    return (
        f"{counts.total()} trials ({', '.join(phases)})"
        + (f" and {spares} spares for broken fixations" if spares else "")
        + f", about {estimate_seconds(protocol, plan) / 60:.0f} minutes."
    )


def _tracks(protocol: Protocol, compiler: Compiler, plan: Sequence[PlannedTrial]) -> list[str]:
    if not (rule := protocol.adaptive):
        return []
    method = "QUEST+" if rule.method == "quest+" else f"a {rule.up}-up {rule.down}-down staircase"
    levels = ", ".join(f"{level:g}" for level in rule.levels)
    lengths = Counter(trial.cell for trial in plan if trial.adaptive and not trial.spare)
    return [
        f"In {len(lengths)} track(s), {method} chooses {rule.vary} from {levels}, where "
        f"{rule.easier} is easier. The rig rounds these to what its screen can show.",
        *(
            f"  Track {number}: {lengths[cell]} trials of "
            + ", ".join(f"{name} {value}" for name, value in protocol.factors(cell).items())
            for cell, number in compiler.track_numbers.items()
        ),
    ]


def _orders(study: Study) -> list[str]:
    if len({protocol.name for protocol in study.protocols}) == 1:
        return [f"Each participant does that in {len(study.sessions)} session(s)."]
    if study.order != "latin-square":
        return [f"The order of the sessions is {study.order}."]
    count = len(balanced_latin_square(len(study.sessions)))
    return [
        f"Participant {number}, {number + count}, …: "
        + ", then ".join(protocol.name for protocol in study.protocols_of(number))
        for number in range(1, count + 1)
    ]
