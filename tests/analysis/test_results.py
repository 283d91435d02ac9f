import numpy as np
import pandas as pd
import pytest
from scipy import stats

from natstim.analysis import Results
from natstim.analysis.cautions import cautions
from natstim.errors import InputError, StateError
from tests.analysis.tables import TIMED, cell, papers_counts, table, unscored


def said(results):
    return " ".join(cautions(results))


@pytest.mark.parametrize("timing", [TIMED, {}])
def test_the_papers_counts_give_back_its_pooled_figures(timing):
    models = Results(papers_counts(**timing)).models().set_index("model")
    percent = models["percent_correct"]
    assert list(percent[["rnd", "ica", "l2", "lp", "ips", "gps"]].round()) == [
        96,
        94,
        71,
        67,
        84,
        73,
    ]
    assert list(percent[["mec2", "mec4", "mec8", "mec16"]].round(1)) == [64.5, 62.3, 59.0, 55.6]
    assert set(models["patch_sizes"]) == {"3 4 5"}
    assert list(models["paper_percent"]) == pytest.approx(list(percent), abs=0.1)


def test_the_papers_counts_give_back_its_table_and_ranks():
    results = Results(papers_counts())
    cells = results.cells()
    assert len(cells) == 34
    assert list(cells["percent_correct"]) == pytest.approx(list(cells["paper_percent"]), abs=0.11)
    for row in cells.itertuples():
        peer = stats.binomtest(row.correct, row.trials)
        assert row.p_value == pytest.approx(peer.pvalue)
        assert (row.ci_low / 100, row.ci_high / 100) == pytest.approx(tuple(peer.proportion_ci()))
    at_chance = cells[cells["stars"] == ""]
    assert list(at_chance["model"]) == ["mec2", "mec4", "mec8", "mec16"]
    assert set(at_chance["patch_size"]) == {3}
    ranks = results.ranks()
    assert list(ranks["likelihood_rank"]) == list(9 - ranks["discriminability_rank"])
    assert list(ranks["model"]) == ["rnd", "ica", "l2", "lp", "mec2", "mec4", "mec8", "mec16"]


@pytest.mark.parametrize(
    "difference",
    [
        {"simulated": True},
        {"corpus": "other"},
        {"corpus_digest": "changed"},
        {"alternatives": 4},
        {"hold_ms": np.nan},
        {"hold_ms": 200},
        {"ramp_ms": 0},
        {"design_digest": "d2"},
        {"apparatus_digest": "a2"},
        {"calibration": "c2"},
        {"vsync": False},
        {"refresh_hz": 120},
    ],
)
def test_what_differs_in_kind_is_never_pooled(difference):
    trials = table(cell(9, 10, **TIMED), cell(5, 10, subject="p02", **TIMED | difference))
    results = Results(trials)
    for scores in (results.cells(), results.models()):
        assert sorted(scores["percent_correct"]) == [50, 90]
    assert "2 data sets" in said(results)


def test_protocols_share_a_cell_only_if_their_design_is_known_to_be_equal():
    def percents(**timing):
        trials = table(cell(9, 10, **timing), cell(5, 10, protocol="mine", **timing))
        return list(Results(trials).cells()["percent_correct"])

    assert percents(design_digest="d1") == [70]
    assert percents() == percents(**TIMED) == [90, 50]


def test_four_alternatives_are_tested_against_a_quarter_and_have_no_paper_figure():
    row = Results(table(cell(18, 36, alternatives=4))).cells().iloc[0]
    assert row["p_value"] == pytest.approx(stats.binomtest(18, 36, 0.25).pvalue)
    assert np.isnan(row["paper_percent"])


def test_training_catch_trials_and_sessions_set_aside_are_left_out():
    results = Results(
        table(
            cell(0, 5, phase="training"),
            cell(8, 10),
            cell(3, 6, model="natural", patch_size=5),
            cell(0, 10, subject="pilot", set_aside="fell asleep"),
        )
    )
    assert results.models()[["trials", "correct"]].to_numpy().tolist() == [[10, 8]]
    assert results.catch_trials()[["trials", "correct"]].to_numpy().tolist() == [[6, 3]]
    assert "set aside: pilot in exp1 (fell asleep)" in said(results)
    with pytest.raises(StateError, match="5 are training"):
        Results(table(cell(0, 5, phase="training")))


def test_overlapping_exports_count_once_and_contradictions_are_refused():
    trials = table(cell(8, 10, session_trials=10), cell(2, 10, subject="p02", session_trials=12))
    results = Results(pd.concat([trials[:15], trials]))
    assert list(results.cells()["trials"]) == [20]
    assert "15 rows repeat" in said(results)
    assert "as far as they got: p02 in exp1." in said(results)
    later = trials[10:].assign(set_aside="pilot")
    assert list(Results(pd.concat([trials, later])).cells()["trials"]) == [10]
    with pytest.raises(InputError, match=r"Trial 1 of session s0 .* disagree"):
        Results(pd.concat([trials, trials[:1].assign(correct=False)]))


def test_a_condition_is_compared_with_the_same_observers_baseline_at_shared_sizes():
    cells = [
        cell(correct, 10, subject=subject, model=model, patch_size=size)
        for subject, correct in (("p01", 9), ("p02", 5))
        for model in ("lp", "mec2", "mec16")
        for size in (3, 4, 8)
    ]
    cells += [
        cell(6, 10, protocol="exp2", condition="global-scramble", model=model, patch_size=size)
        for model, sizes in (("lp", (3, 4)), ("mec16", (4, 8)))
        for size in sizes
    ]
    results = Results(table(*cells))
    compared = results.conditions()
    assert list(compared["model"]) == ["lp", "lp", "mec16", "mec16"]
    assert list(compared["percent_correct"]) == [90, 60, 90, 60]
    assert set(compared["patch_sizes"]) == {"4"}
    assert list(results.models()["patch_sizes"]) == ["3 4 8"] * 3 + ["4"] * 2


def test_binary_is_compared_with_high_contrast_in_any_spelling():
    names = ("unperturbed", "high-contrast", "high-contrast+binary", "Binary+high-contrast")
    compared = Results(table(*(cell(6, 10, condition=name) for name in names))).conditions()
    binary = compared[compared["condition"].str.contains("inary")]
    assert binary[["baseline", "trials"]].to_numpy().tolist() == [["high-contrast", 20]]


def test_learning_is_flagged_and_the_order_of_sizes_is_not_mistaken_for_it():
    learner = [cell(20, 40), cell(40, 40)]
    easy_then_hard = [cell(40, 40, model="lp", patch_size=8), cell(0, 40, model="lp")]
    trials = table(*learner, *easy_then_hard).sample(frac=1, random_state=0)
    halves = Results(trials).learning()
    assert list(halves["percent_correct"]) == [50, 100, 50, 50]
    assert list(halves["flagged"]) == [True, True, False, False]


def test_learning_follows_the_order_in_which_sessions_were_run():
    later = table(cell(10, 10, onset_s=2000)).assign(session="a")
    earlier = table(cell(5, 10, onset_s=1000)).assign(session="b")
    assert list(Results(pd.concat([later, earlier])).learning()["percent_correct"]) == [50, 100]


def test_contrasts_are_within_observers():
    ica, lp = np.array([95, 80, 65, 90, 70, 60]), np.array([90, 76, 58, 86, 64, 56])
    cells = [
        cell(correct, 100, subject=f"p{observer}", model=model)
        for model, scores in (("ica", ica), ("lp", lp))
        for observer, correct in enumerate(scores)
    ]
    results = Results(table(*cells))
    row = results.contrasts().iloc[0]
    assert (row["model"], row["against"], row["difference"]) == ("ica", "lp", pytest.approx(5))
    expected = stats.ttest_rel(ica, lp).confidence_interval()
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(expected), abs=0.05)
    own = results.observer_intervals().iloc[0]
    expected = stats.ttest_1samp(ica, 0).confidence_interval()
    assert tuple(own[["observer_ci_low", "observer_ci_high"]]) == pytest.approx(expected, abs=0.5)
    assert list(results.models(per_observer=True)["correct"][:2]) == [95, 90]


def test_reaction_times_side_bias_frames_and_fits():
    left = cell(20, 40, dropped_frames=0, model_digest="a", window_ms=3400)
    left = left.assign(response=0, correct=left["natural"] == 0)
    left.loc[:1, "dropped_frames"] = 2
    results = Results(table(left, cell(0, 40, subject="p02", model_digest="b", rt_ms=np.nan)))
    times = results.reaction_times().iloc[0]
    assert (times["trials"], times["median_ms"], times["after_window_ms"]) == (40, 3519.75, 119.75)
    bias = results.side_bias()
    assert list(bias["percent_chosen"]) == [100, 0, 50, 50]
    assert list(bias["p_value"]) == pytest.approx([0.5**19, 0.5**19, 1, 1])
    assert list(results.sessions().loc[0, ["dropped_frames", "trials_with_drops"]]) == [4, 2]
    assert "different fits of ica at size 3" in said(results)
    assert "dropped in 2 trial" in said(results)


def exp1(subject, **fields):
    scores = {3: 18, 4: 21, 5: 27}
    return [
        cell(scores[size] - harder, 30, subject=subject, model=model, patch_size=size, **fields)
        for model, harder in (("ica", 0), ("l2", 3))
        for size in scores
    ]


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    ("protocol", "models", "sizes", "finished"),
    [
        ("mix", ("l2", "mix256"), (5, 8), True),
        ("exp1-mec", ("mec2",), (5, 8), False),
        ("many", [f"m{at}" for at in range(20)], (5,), True),
    ],
)
def test_another_session_leaves_an_experiments_scores_alone(
    protocol, models, sizes, finished, known
):
    state = {"design_digest": "d1", "session_finished": True if known else np.nan}
    own = [*exp1("p01", **state), *exp1("p02", **state)]
    state |= {"session_finished": finished if known else np.nan, "protocol": protocol}
    other = [
        cell(30, 30, model=model, patch_size=size, **state) for model in models for size in sizes
    ]
    both = Results(table(*own, *other)).models()
    columns = ["model", "patch_sizes", "trials", "correct"]
    rows = both[columns].to_numpy().tolist()
    assert rows[0] == ["ica", "3 4 5", 180, 132]
    assert ["l2", "3 4 5", 180, 114] in rows
    assert both["trials"].sum() == 360 + 30 * len(other)


def test_a_protocol_that_was_edited_leaves_its_finished_sessions_alone():
    state = {"design_digest": "d1", "session_finished": True}
    added = cell(9, 10, subject="p02", model="mix64", patch_size=5, **state)
    models = Results(table(*exp1("p01", **state), *exp1("p02", **state), added)).models()
    assert list(models["patch_sizes"]) == ["3 4 5", "5", "3 4 5", "5", "5"]


def test_an_observers_row_names_the_sizes_that_they_saw():
    begun = cell(9, 10, subject="p02", model="l2", patch_size=5, session_finished=False)
    results = Results(table(*exp1("p01", session_finished=True), begun))
    assert list(results.models()["patch_sizes"]) == ["3 4 5"] * 2
    assert list(results.models(per_observer=True)["patch_sizes"]) == ["3 4 5", "3 4 5", "5"]


def test_one_unfinished_condition_does_not_shrink_another():
    scrambled = exp1("p01", protocol="exp2", condition="global-scramble")
    begun = cell(5, 10, protocol="other", condition="sample-scramble", patch_size=5)
    compared = Results(table(*exp1("p01"), *scrambled, begun)).conditions()
    assert set(compared["patch_sizes"][compared["condition"] == "global-scramble"]) == {"3 4 5"}


def test_unanswered_trials_broken_fixations_and_second_looks_are_counted_but_not_scored():
    trials = table(
        cell(6, 10),
        unscored(cell(0, 3), "unanswered"),
        cell(2, 2, outcome="broken fixation"),
        cell(4, 4, attempts=2),
        cell(1, 1).assign(natural=np.nan, correct=np.nan),
    )
    results = Results(trials)
    assert results.cells()[["trials", "correct"]].to_numpy().tolist() == [[10, 6]]
    assert list(results.unscored().iloc[0, -6:]) == [20, 10, 3, 2, 4, 1]
    assert list(results.preferences().iloc[0, -3:]) == [0, 1, 100]
    assert "3 went unanswered; 2 ended in a broken fixation; 4 gave a second look" in said(results)
    assert list(Results(trials, keep_second_looks=True).cells()["correct"]) == [10]


def test_where_the_procedure_beats_chance_scores_are_tested_against_its_level():
    cells = [
        cell(correct, 200, model=model, condition="high-contrast", null_level=0.8)
        for model, correct in (("rnd", 190), ("ica", 160), ("l2", 130))
    ]
    results = Results(table(*cells))
    for scores in (results.cells(), results.models()):
        assert list(scores["stars"]) == ["***", "", ""]
        assert list(scores["null_percent"]) == pytest.approx([80] * 3)
        assert scores["p_value"][0] == pytest.approx(stats.binom.sf(189, 200, 0.8))
        assert scores["p_chance"][2] == pytest.approx(stats.binomtest(130, 200).pvalue)
    assert "up to 80% even if the model is perfect" in said(results)
    extremes = table(*(cell(n, 20, patch_size=n, null_level=1.0) for n in (0, 19, 20)))
    assert list(Results(extremes).cells()["p_value"]) == [1, 1, 1]


@pytest.mark.parametrize(
    ("fields", "tested"),
    [
        ({"condition": "high-contrast+binary"}, False),
        ({"condition": "high-contrast-corrected"}, True),
        ({"model": "mec16", "alternatives": 4}, False),
        ({"model": "mec16", "alternatives": 4, "bits_over_gaussian": 0.6}, True),
        ({"model": "mec16"}, True),
    ],
)
def test_a_biased_procedure_whose_level_is_unknown_gets_no_stars(fields, tested):
    results = Results(table(cell(95, 100, **fields)))
    row = results.cells().iloc[0]
    assert (row["stars"], np.isnan(row["p_value"])) == ("***" * tested, not tested)
    assert ("not tested against chance" in said(results)) != tested


def test_ranks_follow_the_measured_likelihood_and_have_intervals():
    bits = {"mix64": 0.7, "lp": 0.50, "l2": 0.52, "ips": np.nan, "rnd": 0.2}
    scores = {"mix64": (55, 57, 54, 56), "lp": (70, 76, 71, 75), "l2": (75, 70, 76, 70)}
    scores |= {"rnd": (95, 97, 98, 94), "ips": (80,) * 4}
    cells = [
        cell(correct, 100, subject=f"p{at}", model=model, bits_over_gaussian=bits[model])
        for model in bits
        for at, correct in enumerate(scores[model])
    ]
    ranks = Results(table(*cells)).ranks()
    assert list(ranks["model"]) == ["rnd", "l2", "lp", "mix64"]
    assert list(ranks["likelihood_rank"]) == [1, 3, 2, 4]
    assert ranks[["rank_low", "rank_high"]].to_numpy().tolist() == [[4, 4], [2, 3], [2, 3], [1, 1]]
    assert set(ranks["ranked_by"]) == {"measured likelihood"}
    old = Results(table(*cells).drop(columns="bits_over_gaussian")).ranks()
    assert (list(old["likelihood_rank"]), set(old["ranked_by"])) == (
        [1, 2, 3],
        {"the paper's Table 1"},
    )


def test_a_model_fitted_to_other_photographs_is_named():
    cells = [
        cell(5, 10, model=model, model_digest=model, corpus_digest="a", model_corpus_digest=fitted)
        for model, fitted in (("ica", "a"), ("lp", ""), ("mine", "b"))
    ]
    assert "other photographs than those shown: mine." in said(Results(table(*cells)))
