import re

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import natstim
from natstim.analysis import Results
from natstim.analysis.examples import Stimuli, add_examples
from natstim.analysis.file_names import suggest_stem
from natstim.analysis.report import build_report
from natstim.analysis.report.section import MAX_MODELS
from natstim.common.pages import Page
from natstim.stimuli.recipe import Recipe
from natstim.stimuli.request import Request
from tests.analysis.tables import cell, table, varied

ODD_SUBJECTS = ("<b>", r"$\frac$")


@pytest.fixture(scope="module")
def page():
    cells = [
        cell(correct - 2 * plain - at, 20, subject=subject, model=model, condition=condition)
        for at, subject in enumerate(ODD_SUBJECTS)
        for model, correct in (("mec2", 13), ("ips", 17), ("rnd", 20), ("lp", 15))
        for plain, condition in enumerate(("unperturbed", "_odd<i>"))
    ]
    return build_report(Results(table(*cells).assign(simulated=True)))


def test_every_figure_is_there_and_says_that_it_is_simulated(page):
    assert [name[10:] for name in page.figures] == [
        *("by-size", "by-model", "ranks"),
        *("against-unperturbed-by-size", "against-unperturbed-by-model"),
        *("observers-unperturbed", "observers-odd-i", "learning"),
    ]
    assert {figure.get_suptitle() for figure in page.figures.values()} == {"Simulated observer"}


def test_bars_are_in_order_of_likelihood_with_the_papers_figures_beside_them(page):
    axes = page.figures["02-pool-1-by-model"].axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["rnd", "lp", "mec2"]
    assert [bar.get_y() + bar.get_height() for bar in axes.patches] == [97.5, 72.5, 62.5]
    [paper] = [line for line in axes.lines if line.get_marker() == "D"]
    assert list(paper.get_ydata()) == [92.1, 55.2, 52.8]


def test_users_text_stays_text(page):
    html = page.html()
    assert "<b>" not in html
    assert "<i>" not in html
    assert "<td>&lt;b&gt;</td>" in html
    figure = page.figures["07-pool-1-observers-odd-i"]
    assert {axes.get_title() for axes in figure.axes} == set(ODD_SUBJECTS)
    assert [text.get_text() for text in figure.legends[0].texts] == ["_odd<i>"]


@pytest.mark.parametrize(
    ("trials", "words"),
    [
        (table(cell(1, 1)).drop(columns=["rt_ms", "natural", "response"]), "2.5 to 100.0"),
        (table(cell(1, 2, model="natural")), "Catch trials"),
        (table(cell(1, 2), cell(1, 2, model="lp", patch_size=4)), "By model, in order"),
        (table(*(cell(1, 1, model=f"m{at}") for at in range(MAX_MODELS + 1))), "tables only"),
    ],
)
def test_thin_or_odd_data_still_give_a_report(trials, words):
    assert words in build_report(Results(trials)).html()


@pytest.mark.parametrize(("name", "kept", "changed"), [("ica", 1, 2), ("l2", 2, 1)])
def test_figure_3_shows_what_each_shuffle_keeps(name, kept, changed):
    patches = natstim.Corpus.builtin().patches(3, 2000, seed=0)
    model = natstim.fit(name, patches)
    stimulus = Recipe(model, patches, ()).make(Request(name, 3, seed=1, natural=0))
    stimuli = Stimuli(lambda places: stimulus.textures[np.int_(places)], lambda *_: model.filters)
    [pool] = Results(table(cell(1, 1, model=name, textures="0|1", model_digest="d"))).pools
    page = Page("")
    add_examples(page, pool, stimuli)
    panels = page.figures["02-pool-1-shuffling"].axes

    def same(axes):
        natural, shuffled = (patch.get_data().values for patch in axes.patches)
        return np.array_equal(natural, shuffled)

    assert same(panels[kept])
    assert not same(panels[changed])


def test_a_marker_at_100_percent_is_whole():
    page = build_report(Results(table(*(cell(n, 20, subject=f"p{n}") for n in (20, 0, 9, 8, 7)))))
    for axes in (axes for figure in page.figures.values() for axes in figure.axes):
        top = axes.transData.transform([(0, 100), (0, axes.get_ylim()[1])])[:, 1]
        assert np.ptp(top) * 72 / axes.figure.dpi >= 2.5


def test_labels_stay_inside_their_figure_and_clear_of_the_legend(page):
    for figure in page.figures.values():
        FigureCanvasAgg(figure)
        boxes = [axes.get_tightbbox() for axes in figure.axes]
        boxes += [legend.get_window_extent() for legend in figure.legends]
        for box in boxes:
            assert figure.bbox.padded(1).count_contains(box.corners()) == 4
            assert box.padded(-1).count_overlaps(boxes) == 1


def test_the_null_level_is_drawn():
    page = build_report(Results(table(cell(19, 20, condition="high-contrast", null_level=0.9))))
    for name in ("01-pool-1-by-size", "02-pool-1-by-model"):
        [mark] = [line for line in page.figures[name].axes[0].lines if line.get_marker() == "_"]
        assert list(mark.get_ydata()) == pytest.approx([90])
    assert "Null level" in page.html()


def test_the_same_trials_give_the_same_bytes_in_any_order_of_rows(tmp_path):
    trials = table(*(varied(n, 20, {"morph": n / 20}, subject="山田") for n in (10, 14, 20)))
    for name, rows in (("a", trials), ("b", trials[::-1])):
        page = build_report(Results(rows))
        page.save_figures(tmp_path / name, "pdf")
        page.save(tmp_path / name / "report.html")
    first, second = ({f.name: f.read_bytes() for f in (tmp_path / n).iterdir()} for n in "ab")
    assert len(first) > 3
    assert first == second


def test_file_names_say_whose_data_they_hold_and_are_safe():
    dates = ["2026-03-02T10:00:00", "2026-01-01"]
    assert suggest_stem("report", ["山田"], ["exp1"], dates) == "report_exp1_山田_2026-03-02"
    assert suggest_stem("trials", "abc", [""], (), True) == "trials_3-observers_simulated"
    odd = suggest_stem("report", ['../"a:\n', "山" * 200], ["x" * 200, "y" * 200], dates, True)
    assert re.fullmatch(r"[\w-]+", odd)
    assert len(odd.encode()) < 200
