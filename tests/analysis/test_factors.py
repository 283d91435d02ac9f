"""Cells, contrasts and thresholds by whatever a protocol varied."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from natstim.analysis import Results, read_trials
from natstim.analysis.report import build_report
from natstim.analysis.thresholds import medians
from natstim.errors import InputError
from tests.analysis.observers import adaptive_track, share_correct
from tests.analysis.tables import cell, table, varied

SCORES = {0: (90, 84, 95), 5: (70, 69, 78), 10: (50, 56, 52)}
ODDITY = {"task": "oddity", "alternatives": 3}


def peripheral(**fields):
    return table(
        *(
            varied(correct, 100, {"eccentricity_deg": degrees}, subject=f"p{at}", **ODDITY | fields)
            for degrees, scores in SCORES.items()
            for at, correct in enumerate(scores)
        )
    )


def test_cells_and_contrasts_by_a_factor():
    results = Results(peripheral())
    for scores in (results.cells(), results.by("eccentricity_deg")):
        assert list(scores["eccentricity_deg"]) == [0, 5, 10]
        assert list(scores["correct"]) == list(map(sum, SCORES.values()))
    assert results.cells()["paper_percent"].isna().all()
    first = results.contrasts("eccentricity_deg").iloc[0]
    assert (first["eccentricity_deg"], first["against"]) == (0, 5)
    assert first["p_value"] == pytest.approx(stats.ttest_rel(SCORES[0], SCORES[5]).pvalue)
    with pytest.raises(InputError, match="eccentricity_deg"):
        results.by("eccentricity")


def test_the_report_plots_accuracy_against_each_factor():
    page = build_report(Results(peripheral()))
    [axes] = page.figures["01-pool-1-by-eccentricity-deg"].axes
    [line] = [line for line in axes.lines if line.get_marker() == "s"]
    assert list(line.get_xdata()) == [0, 5, 10]
    assert list(line.get_ydata()) == pytest.approx([np.mean(each) for each in SCORES.values()])
    assert axes.get_xlabel() == "Eccentricity (°)"
    assert "Thresholds of eccentricity" in page.html()
    assert "One eccentricity against another" in page.html()


def test_a_simulated_observer_gives_no_findings_about_what_it_cannot_see():
    results = Results(peripheral(simulated=True))
    assert results.contrasts("eccentricity_deg").empty
    assert results.thresholds()[["threshold", "ci_low", "ci_high"]].isna().all(axis=None)
    page = build_report(results)
    assert (
        "knows nothing of eccentricity"
        in page.figures["01-pool-1-by-eccentricity-deg"].get_suptitle()
    )
    for finding in ("Thresholds of", "One eccentricity against another", "% at 5°"):
        assert finding not in page.html()


@pytest.mark.parametrize(
    ("task", "alternatives", "correct", "expected"),
    [("intervals", 2, 760, 1), ("oddity", 3, 605, 2), ("abx", 2, 747, 2), ("choice", 3, 634, 1)],
)
def test_each_task_gets_its_own_d_prime(task, alternatives, correct, expected):
    scores = Results(table(cell(correct, 1000, task=task, alternatives=alternatives))).cells()
    assert scores["d_prime"][0] == pytest.approx(expected, abs=0.01)


def test_yes_no_has_a_criterion():
    hits, rejections = cell(0, 100, natural=0), cell(0, 200, natural=1)
    trials = table(hits, rejections).assign(task="yes-no")
    yes = np.r_[np.arange(100) < 50, np.arange(200) < 20]
    trials = trials.assign(response=1 - yes, correct=yes == (trials["natural"] == 0))
    row = Results(trials).cells().iloc[0]
    z = stats.norm.ppf(0.9)
    assert (row["d_prime"], row["criterion"]) == pytest.approx((z, z / 2))


def test_accuracy_against_confidence():
    results = Results(table(cell(5, 10, confidence=1), cell(19, 20, confidence=4), cell(1, 1)))
    assert results.confidence()[["confidence", "percent_correct"]].to_numpy().tolist() == [
        [1, 50],
        [4, 95],
    ]
    assert "02-pool-1-by-confidence" in build_report(results).figures


def test_equally_many_frames_are_one_duration_at_slightly_different_rates():
    cells = [varied(5, 10, {"hold_ms": ms}) for ms in (49.98, 50.02, 199.93, 200.07, 216.7)]
    assert list(Results(table(*cells)).cells()["hold_ms"]) == [50, 200, 216.7]


def test_a_tables_own_factors_survive_a_file_whatever_their_names(tmp_path):
    cells = [
        varied(
            at % 2,
            1,
            {"scene": scene, "trials": blur, "item": f"{at:03}"},
            model="pictures",
            patch_size=0,
        )
        for at, (scene, blur) in enumerate(
            [("wood", 1.5), ("wood", 2), ("=city", 1.5), ("", 2)] * 2
        )
    ]
    table(*cells).to_csv(tmp_path / "t.csv", index=False)
    results = Results(read_trials(tmp_path / "t.csv"))
    assert list(results.by("scene")["scene"]) == ["", "=city", "wood"]
    assert list(results.by("trials_factor")["correct"]) == [0, 4]
    page = build_report(results)
    assert "01-pool-1-by-scene" in page.figures
    assert "too many levels: item." in page.html()
    table(*cells).drop(columns="scene").to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match="no column for the factor scene"):
        Results(read_trials(tmp_path / "t.csv"))


def test_thresholds_at_fixed_levels_on_a_log_axis():
    levels = [25, 50, 100, 200, 400]
    cells = [
        varied(round(1000 * share), 1000, {"hold_ms": ms}, model=model, **ODDITY)
        for model, threshold in (("ica", 70), ("l2", 140), ("lp", 9000))
        for ms, share in zip(
            levels, share_correct(np.log10(levels), np.log10(threshold), 0.8, 0, 1 / 3), strict=True
        )
    ]
    found = Results(table(*cells)).thresholds()
    assert list(found["threshold"]) == pytest.approx([70, 140, np.nan], rel=0.01, nan_ok=True)
    assert list(found["width"][:2]) == pytest.approx([0.8, 0.8], rel=0.02)
    assert list(found["bounded"]) == [True, True, False]
    assert found["note"][2].startswith("not bounded: above")
    assert np.isnan(found["ci_high"][2])


def test_adaptive_tracks_give_thresholds_and_no_ranking_by_percent_correct():
    rng, tracks = np.random.default_rng(0), []
    for subject in ("p1", "p2", "p3"):
        for number, (model, threshold) in enumerate((("rnd", 0.3), ("l2", 0.6)), 1):
            levels, answers = adaptive_track(rng, (threshold, 0.3), "quest+", 120)
            rows = varied(0, 120, {"morph": levels}, subject=subject, model=model, track=number)
            tracks.append(
                rows.assign(correct=answers, tracked="morph", bits_over_gaussian=threshold)
            )
    results = Results(table(*tracks).drop(columns="response"))
    assert list(results.thresholds()["threshold"]) == pytest.approx([0.3, 0.6] * 3, abs=0.08)
    for empty in (results.models(), results.ranks(), results.contrasts(), results.learning()):
        assert empty.empty
    page = build_report(results)
    assert [name[10:] for name in page.figures] == [
        "psychometric-morph",
        "threshold-by-likelihood",
        "tracks",
    ]
    course = page.figures["03-pool-1-tracks"].axes[0].lines[0]
    assert list(course.get_ydata()) == list(tracks[0]["morph"])
    colours = [
        [handle.get_color() for handle in figure.legends[0].legend_handles[:2]]
        for figure in page.figures.values()
    ]
    assert colours == [colours[0]] * 3
    assert "Median threshold of morph" in page.html()
    assert "Threshold against threshold" in page.html()


def test_a_median_threshold_counts_those_beyond_the_levels():
    fits = pd.DataFrame(
        {"subject": list("abcde"), "model": "ica", "ci_high": np.nan, "ci_low": 0.5}
    )
    fits = fits.assign(threshold=[1, 2, 3, np.nan, np.nan], bounded=[True] * 3 + [False] * 2)
    assert medians(fits, ["model"])["median_threshold"][0] == 3
    assert np.isnan(medians(fits[1:], ["model"])["median_threshold"][0])


@pytest.mark.parametrize("simulated", [False, True])
def test_tracks_are_plotted_by_their_thresholds_against_another_factor(simulated):
    own = {"tracked": "morph", "simulated": simulated}
    cells = [
        varied(correct, 40, {"morph": morph, "hold_ms": ms}, subject=subject, track=ms, **own)
        for subject in "ab"
        for ms, middle in ((50, 25), (200, 35))
        for morph, correct in ((0.25, 20), (0.5, middle), (1, 40))
    ]
    page = build_report(Results(table(*cells)))
    figure = page.figures["02-pool-1-threshold-by-duration"]
    brief, long = figure.axes[0].lines[0].get_xydata()[:2]
    assert (brief[0], long[0]) == (50, 200)
    assert brief[1] > 0.5 > long[1]
    assert ("knows nothing of duration" in figure.get_suptitle()) == simulated
    assert ("Threshold against threshold" in page.html()) != simulated


def test_a_tables_pictures_labelled_natural_are_no_catch_trials():
    own = {"task": "yes-no", "patch_size": 0, "sources": "file:a.png", "response": 0}
    real, made = cell(4, 4, model="natural", natural=0, **own), cell(0, 4, natural=1, **own)
    results = Results(table(real, made))
    assert results.catch_trials().empty
    assert list(results.by("condition").iloc[0][["trials", "d_prime"]]) == [8, 0]
    assert "Criterion" in build_report(results).html()
