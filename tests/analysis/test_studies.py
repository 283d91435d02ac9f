"""A study's rules of exclusion, its attention trials, and the draft of its methods."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from natstim.analysis import Results
from natstim.analysis.cautions import cautions
from natstim.analysis.exclusions import read_rules
from natstim.analysis.report import build_report, methods
from natstim.errors import InputError, StateError
from natstim.experiment.study import Exclusion
from tests.analysis.observers import share_correct
from tests.analysis.tables import TIMED, cell, enrolled, table, unscored, varied


def participant(subject, rules, attentive=10, days=(1, 2), correct=16, rt_ms=900, lost=""):
    for day in days:
        own = enrolled(subject, day, **rules)
        yield cell(attentive if day == 1 else 10, 10, phase="attention", model="rnd", **own)
        yield cell(correct, 20, rt_ms=rt_ms, **own)
        if lost:
            yield unscored(cell(0, 5, **own), lost)


@pytest.mark.parametrize(
    ("rules", "fault", "reason"),
    [
        ({"attention_below_percent": 70}, {"attentive": 3}, "attention trials 65%, below 70%"),
        ({"accuracy_below_percent": 60}, {"correct": 11}, "test trials 55%, below 60%"),
        ({"unanswered_above_percent": 10}, {"lost": "unanswered"}, "20%, above 10%"),
        ({"broken_fixations_above_percent": 0}, {"lost": "broken fixation"}, "20%, above 0%"),
        ({"median_rt_below_ms": 300}, {"rt_ms": 250}, "250 ms, below 300 ms"),
        ({"incomplete": True}, {"days": [1]}, "finished 1 of 2 sessions"),
    ],
)
def test_each_rule_excludes_those_who_fail_it_and_nobody_else(rules, fault, reason):
    # 14 of 20 is exactly the limit of attention.
    results = Results(table(*participant("good", rules, 4), *participant("bad", rules, **fault)))
    assert list(results.cells(per_observer=True)["subject"]) == ["good"]
    [excluded] = results.exclusions().itertuples()
    assert (excluded.subject, reason in excluded.excluded) == ("bad", True)
    assert f"the study “pilot”: bad ({excluded.excluded})" in " ".join(cautions(results))
    assert Results(table(*participant("bad", {"incomplete": False}, **fault))).exclusions().empty
    with pytest.raises(StateError, match=f"bad: .*{reason}"):
        Results(table(*participant("bad", rules, **fault)))


def test_every_rule_that_a_study_file_allows_is_understood():
    rules = Exclusion(**dict.fromkeys(Exclusion.model_fields, 1) | {"incomplete": True})
    assert read_rules(rules.model_dump_json()).keys() == Exclusion.model_fields.keys()
    for text in ('{"new_rule": 1}', "[]", "{", '{"median_rt_below_ms": "1"}'):
        with pytest.raises(InputError, match="exclusion_rules"):
            read_rules(text)


def test_rules_are_judged_on_the_whole_study_when_a_part_is_reported():
    rules = {"incomplete": True, "attention_below_percent": 70}
    trials = table(*participant("good", rules), *participant("bad", rules, 0))
    results = Results(trials[trials["protocol"] == "day2"], all_trials=trials)
    assert list(results.exclusions()["subject"]) == ["bad"]


def test_attention_trials_enter_no_other_score_and_the_page_names_the_excluded():
    rules = {"attention_below_percent": 70}
    results = Results(table(*participant("good", rules), *participant("bad", rules, 0)))
    assert list(results.cells()["model"]) == ["ica"]
    assert list(results.attention()["percent_correct"]) == [50, 100]
    html = build_report(results).html()
    assert "1 person: good." in html
    assert "bad (correct attention trials 50%, below 70%)" in html


def test_the_methods_state_what_is_stored_and_nothing_else():
    facts = TIMED | {
        "participant_fields": "age|hand",
        "vsync": True,
        "calibration": "",
        "gamma": 2.2,
    }
    cells = [
        cell(8, 10, age=age, hand=hand, **facts, **enrolled(name, accuracy_below_percent=60))
        for name, age, hand in (("a", 20, "left"), ("b", 31, "right"))
    ]
    results = Results(table(*cells))
    text = methods(results, results.pools[0])
    for fact in (
        "2 people (age 20 to 31, mean 25.5; hand: 1 left, 1 right)",
        "balanced Latin square",
        "(correct test trials below 60%) excluded nobody",
        "not calibrated (gamma 2.2 assumed), vsync on",
        "viewing for 3000 ms",
        "Each observer did 10 test trials",
    ):
        assert fact in text
    assert list(results.by("hand")["hand"]) == ["left", "right"]
    bare = Results(table(cell(8, 10, simulated=True)))
    text = methods(bare, bare.pools[0])
    assert "1 simulated observer" in text
    for guess in ("calibrated", "viewing", "Feedback", "nan", " ms", "study"):
        assert guess not in text


def two_days(make_cell, **fields):
    cells = [
        make_cell(at, day).assign(
            **enrolled(f"p{at}", day) | {"design_digest": f"d{day}", "hold_ms": 100 * day} | fields
        )
        for at in range(4)
        for day in (1, 2)
    ]
    return Results(table(*cells))


def test_a_studys_protocols_are_compared_within_observers():
    scores = np.array([[60, 70], [72, 80], [55, 68], [80, 86]])
    results = two_days(lambda at, day: cell(scores[at, day - 1], 100))
    [row] = results.study_contrasts().itertuples()
    assert (row.pool, row.against_pool, row.model, row.difference) == (1, 2, "ica", -9.25)
    assert row.p_value == pytest.approx(stats.ttest_rel(*scores.T).pvalue)
    assert "against data set 2 (day2)" in build_report(results).html()
    simulated = two_days(lambda at, day: cell(scores[at, day - 1], 100), simulated=True)
    assert simulated.study_contrasts().empty
    assert "differ only in duration" in " ".join(cautions(simulated))


def test_a_studys_thresholds_are_compared_by_their_ratio():
    levels = np.geomspace(0.0625, 1, 5)

    def track(at, day):
        shares = share_correct(np.log10(levels), np.log10((0.3 + 0.02 * at) / day), 0.6)
        return pd.concat(
            varied(round(200 * share), 200, {"morph": level}, tracked="morph")
            for level, share in zip(levels, shares, strict=True)
        )

    [row] = two_days(track).study_contrasts().itertuples()
    assert (row.ci_low, row.threshold_ratio, row.ci_high) == pytest.approx((2, 2, 2), rel=0.03)
