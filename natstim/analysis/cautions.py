"""What a reader of the results must be told, in the report and in the terminal alike."""

from collections.abc import Iterator
from itertools import combinations

from natstim.analysis import checks
from natstim.analysis.across_datasets import differ_unseen
from natstim.analysis.datasets import MODEL, SECOND_LOOK, Dataset
from natstim.analysis.naming import counted, factor_name, in_prose, listing
from natstim.analysis.results import Results
from natstim.analysis.trials import BROKEN_FIXATION, SESSION, UNANSWERED

SIZE_TOLERANCE = 1.15
"""Rounding to whole screen pixels makes one nominal size differ a little between rigs."""

_MAX_COMPARED = 20
_UNSCORED = {
    UNANSWERED: "went unanswered",
    BROKEN_FIXATION: "ended in a broken fixation",
    SECOND_LOOK: "gave a second look at the same textures",
}


def cautions(results: Results) -> Iterator[str]:
    if any(data.simulated for data in results.pools):
        which = "All" if all(data.simulated for data in results.pools) else "Some"
        yield f"{which} of these results are simulated: a program answered, not a person."
    yield from _about_sessions(results)
    if results.repeats:
        yield f"{results.repeats:,} rows repeat a trial of another row. Each trial counts once."
    if len(results.pools) > 1:
        yield (
            f"The trials form {len(results.pools)} data sets, which are analysed apart: they "
            "differ in their settings, apparatus or corpus, or in being simulated."
        )
    simulated = [data for data in results.pools if data.simulated][:_MAX_COMPARED]
    unseen = {name for pair in combinations(simulated, 2) for name in differ_unseen(*pair)}
    if unseen:
        names = in_prose(sorted(map(factor_name, unseen)))
        yield (
            f"Some data sets differ only in {names}, of which the simulated "
            "observer knows nothing. Differences between their results are chance."
        )
    for data in results.pools:
        prefix = f"Data set {data.number}: " if len(results.pools) > 1 else ""
        yield from (prefix + caution for caution in (*_about_trials(data), *_about_stimuli(data)))


def _about_sessions(results: Results) -> Iterator[str]:
    for study, own in results.exclusions().groupby("study"):
        reasons = own["subject"] + " (" + own["excluded"] + ")"
        yield f"Excluded by the rules of the study “{study}”: {listing(reasons, 50)}."
    trials = results.trials
    if not (aside := trials[trials["set_aside"] != ""].drop_duplicates(SESSION)).empty:
        reasons = aside["subject"] + " in " + aside["protocol"] + " (" + aside["set_aside"] + ")"
        yield f"Left out, because set aside: {listing(reasons)}."
    trials = results.included
    if not (unfinished := trials[trials["session_finished"] == 0].drop_duplicates(SESSION)).empty:
        names = unfinished["subject"] + " in " + unfinished["protocol"]
        yield f"Unfinished, and included as far as they got: {listing(names)}."
    if late := (trials["dropped_frames"] > 0).sum():
        yield f"Frames were dropped in {counted(late, 'trial')}. Such trials are included."


def _about_trials(data: Dataset) -> Iterator[str]:
    counts = data.shown["unscored"].value_counts()
    if reasons := [f"{counts[key]:,} {words}" for key, words in _UNSCORED.items() if key in counts]:
        yield f"Not scored, of {counted(len(data.shown), 'test trial')}: {listing(reasons)}."
    if not data.simulated and data.facts["vsync"] == 0:
        yield "Vsync was off, so durations and reaction times are not exact."
    if not data.simulated and data.facts["gaze_source"] == "mouse":
        yield "The mouse stood in for an eye tracker, so fixation was not controlled."
    if blind := [factor_name(factor) for factor in data.factors if data.is_blind_to(factor)]:
        yield (
            f"The simulated observer knows nothing of {in_prose(blind)}, so differences "
            "there are chance."
        )


def _about_stimuli(data: Dataset) -> Iterator[str]:
    trials = data.trials
    null = trials["null_level"]
    if unknown := list(trials["condition"][null.isna()].unique()):
        yield (
            f"In {listing(unknown)}, the procedure itself beats chance for "
            f"{listing(trials['model'][null.isna()].unique(), 8, ', ')}, and no level was "
            "recorded. Those scores are not tested against chance."
        )
    if not (raised := trials[null > data.chance + 1e-9]).empty:
        conditions, models = (in_prose(raised[name].unique()) for name in MODEL)
        yield (
            f"In {conditions}, a trained critic scores up to "
            f"{null.max():.0%} even if the model is perfect ({models}). "
            "A score below this null level may come from the procedure itself, so those cells are "
            "tested against it."
        )
    fits = checks.fits(data)
    twice = fits[fits.duplicated(["model", "patch_size"])].drop_duplicates(["model", "patch_size"])
    if not twice.empty:
        names = twice["model"] + " at size " + twice["patch_size"].astype(str)
        yield f"Sessions used different fits of {listing(names)}, and are analysed together."
    shown = data.facts["corpus_digest"]
    if shown and (
        others := list(fits["model"][~fits["model_corpus_digest"].isin(["", shown])].unique())
    ):
        yield f"Fitted to other photographs than those shown: {listing(others)}."
    widths = trials.groupby(data.cell)["size_deg"]
    # A table's pictures may each have a size of their own.
    if trials["patch_size"].any() and (widths.max() > SIZE_TOLERANCE * widths.min()).any():
        yield "Some cells hold textures that were shown at different sizes in degrees."
