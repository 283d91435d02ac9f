"""The report: every table and figure that the data allow, on one page."""

from natstim.analysis.accuracy import is_like_the_paper
from natstim.analysis.cautions import cautions
from natstim.analysis.citation import CITATION
from natstim.analysis.examples import Stimuli, add_examples
from natstim.analysis.naming import counted, listing
from natstim.analysis.report import checks, descriptions, factors, models, opening
from natstim.analysis.report.methods import methods
from natstim.analysis.report.section import MAX_MODELS, MAX_PANELS, Section
from natstim.analysis.report.tables import add_table
from natstim.analysis.results import Results
from natstim.common.pages import Page
from natstim.common.progress import Progress, silent

__all__ = ["build_report", "methods"]

_PARTS = (
    factors.add_factors,
    factors.add_thresholds,
    models.add_cells,
    models.add_yes_no_total,
    factors.add_confidence,
    models.add_models,
    models.add_conditions,
    models.add_observers,
    models.add_learning,
)


def build_report(
    results: Results, stimuli: Stimuli | None = None, progress: Progress = silent
) -> Page:
    """Lay out the results as a page. The same results give the same page, byte for byte.

    Parameters
    ----------
    results : Results
    stimuli : Stimuli, optional
        Where to find the textures, for examples of them.
    progress : callable, optional
        Called with a description and the share that is done.

    Returns
    -------
    Page
        With `save` and `save_figures`.
    """
    page = Page(opening.title(results))
    sections = [Section(page, data) for data in results.pools]
    page.facts(opening.facts(results, sections))
    for caution in cautions(results):
        page.note(caution)
    for number, section in enumerate(sections):
        _introduce(section, results)
        for done, part in enumerate(_PARTS if not section.data.trials.empty else ()):
            progress("Drawing the report", (number + done / len(_PARTS)) / len(sections))
            part(section)
        checks.add_unscored(section)
        checks.add_checks(section)
        if stimuli and section.drawable:
            add_examples(page, section.data, stimuli)
    _compare_datasets(page, results)
    checks.add_participants(page, results)
    checks.add_sessions(page, results)
    _conclude(page, results)
    if not stimuli:
        page.text("For example textures, report from the rig, or add --stimuli with an export.")
    progress("Drawing the report", 1.0)
    return page


def _introduce(section: Section, results: Results) -> None:
    page, data, several = section.page, section.data, len(results.pools) > 1
    name = (data.protocols or "Unnamed") + (" (simulated)" if data.simulated else "")
    page.heading(f"Data set {data.number}: {name}" if several else name)
    digest, scored = (
        data.facts["corpus_digest"][:12],
        counted(len(data.trials), "scored test trial"),
    )
    facts = {
        "Trials": f"{scored} from {descriptions.observers(data)}",
        "Task": descriptions.task(data),
        "Conditions": listing(data.shown["condition"].unique(), MAX_PANELS, ", "),
        "Varied": listing(descriptions.varied(data)),
        "Timing": descriptions.timing(data) or descriptions.NOT_RECORDED,
        "Layout": descriptions.layout(data),
        "Corpus": f"{data.corpus} ({digest})" if digest else data.corpus,
        "Apparatus": descriptions.apparatus(data)
        if len({descriptions.apparatus(each) for each in results.pools}) > 1
        else "",
    }
    if several:
        other = results.pools[1 if data.number == 1 else 0]
        differing = listing(descriptions.differences(data, other), 12)
        facts[f"Unlike set {other.number}"] = differing or "settings that the table does not name"
    page.facts({name: fact for name, fact in facts.items() if fact})
    if not section.drawable:
        page.note(
            f"Figures and contrasts take up to {MAX_MODELS} models and {MAX_PANELS} "
            "conditions. This data set has more, so it gets the other tables only."
        )


def _compare_datasets(page: Page, results: Results) -> None:
    table = results.study_contrasts()
    if not table.empty:
        page.heading("One data set of a study against another")
    for _, own in table.groupby(["pool", "against_pool"], sort=False):
        one, other = (results.pools[own[name].iloc[0] - 1] for name in ("pool", "against_pool"))
        what = "Thresholds" if one.tracked else "Percent correct"
        add_table(
            page,
            own.drop(columns=["pool", "against_pool", "simulated"]),
            f"{what} in data set {one.number} ({one.protocols}) against data set {other.number} "
            f"({other.protocols}), over observers.",
            one.simulated,
        )


def _conclude(page: Page, results: Results) -> None:
    page.heading("Methods, as a draft")
    page.text(
        "Drafted from the stored facts alone. Add what natstim cannot know, such as consent, the "
        "make of the monitor and the lighting."
    )
    for data in results.pools:
        if len(results.pools) > 1:
            page.heading(f"Data set {data.number}: {data.protocols}", 3)
        page.text(methods(results, data))
    paper = (
        " Columns headed Paper give its Experiment 1: people, two alternatives, viewing for 3 s, "
        "and the van Hateren photographs."
    )
    page.text(
        "The nearer observers come to chance, the better the model. Training trials are left out. "
        f"Numbers of figures and tables in the captions refer to {CITATION}."
        + (paper if any(map(is_like_the_paper, results.pools)) else "")
    )
