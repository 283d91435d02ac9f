import tracemalloc

import numpy as np
import pytest
import questplus
from scipy.stats import norm

from natstim.adaptive import Adaptive, Procedure, QuestPlus


def test_quest_plus_chooses_what_the_questplus_package_does():
    levels = np.linspace(-2, 2, 15)
    grid = {
        "mean": np.linspace(-2, 2, 21),
        "sd": np.array([0.2, 0.5, 1.0]),
        "lower_asymptote": np.array([0.5]),
        "lapse_rate": np.array([0.01, 0.04]),
    }
    peer = questplus.QuestPlus(
        stim_domain={"intensity": levels},
        param_domain=grid,
        outcome_domain={"response": ["right", "wrong"]},
        func="norm_cdf",
        stim_scale="linear",
    )
    mean, sd, guess, lapse = (each.ravel() for each in np.meshgrid(*grid.values(), indexing="ij"))
    ours = QuestPlus(guess + (1 - guess - lapse) * norm.cdf(levels[:, None], mean, sd), mean)
    rng, chosen = np.random.default_rng(0), set()
    for _ in range(60):
        level = ours.next_level()
        assert levels[level] == peer.next_stim["intensity"]
        correct = rng.random() < 0.5 + 0.48 * norm.cdf(levels[level], 0.3, 0.5)
        ours.record(level, correct)
        outcome = {"response": "right" if correct else "wrong"}
        peer.update(stim={"intensity": levels[level]}, outcome=outcome)
        chosen.add(level)
    assert len(chosen) > 3
    assert ours.estimate() == pytest.approx(peer.param_estimate["mean"])


def estimate(rule, chance, p_correct, trials, seed):
    track, rng = Procedure(rule, chance), np.random.default_rng(seed)
    for _ in range(trials):
        level = track.next_level()
        track.record(level, rng.random() < p_correct(rule.levels[level]))
    return track.estimate()


@pytest.mark.parametrize(("easier", "sign"), [("higher", 1), ("lower", -1)])
def test_quest_plus_finds_a_planted_threshold_either_way(easier, sign):
    rule = Adaptive(vary="x", levels=tuple(np.geomspace(1, 100, 20).tolist()), easier=easier)

    def p_correct(level):
        return 1 / 3 + (2 / 3 - 0.02) * norm.cdf(sign * np.log(level / 17) / 0.4)

    found = [estimate(rule, 1 / 3, p_correct, 100, seed) for seed in range(20)]
    assert np.exp(np.mean(np.log(found))) == pytest.approx(17, rel=0.07)


@pytest.mark.parametrize(("down", "share"), [(2, 0.707), (3, 0.794)])
def test_a_staircase_settles_where_levitt_says(down, share):
    levels = tuple(np.linspace(-3, 3, 61).tolist())
    rule = Adaptive(vary="x", method="staircase", levels=levels, down=down)
    found = estimate(rule, 0.5, lambda level: 0.5 + 0.5 * norm.cdf(level), 20_000, 0)
    assert 0.5 + 0.5 * norm.cdf(found) == pytest.approx(share, abs=0.015)


def test_a_staircase_starts_easy_stays_within_its_levels_and_guesses_no_threshold():
    rule = Adaptive(vary="x", method="staircase", levels=(0.0, 5.0, 10.0), easier="lower", down=2)
    track, path = Procedure(rule, 0.5), []
    for correct in (False, *[True] * 6, False):
        path.append(rule.levels[track.next_level()])
        track.record(track.next_level(), correct)
    assert path == [0, 0, 0, 5, 5, 10, 10, 10]
    assert track.estimate() is None


def test_tracks_that_are_alike_share_their_tables_and_not_their_answers():
    rule = Adaptive(vary="hold_ms", levels=tuple(range(1, 101)))
    first = Procedure(rule, 0.5)
    tracemalloc.start()
    others = [Procedure(rule, 0.5) for _ in range(20)]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 2**20
    first.record(first.next_level(), correct=True)
    assert (first.estimate() is None, others[0].estimate() is None) == (False, True)


@pytest.mark.parametrize("answers", [[True], [True, False]])
def test_a_threshold_outside_the_levels_is_no_number(answers):
    track = Procedure(Adaptive(vary="morph", levels=(0.25, 0.5, 1.0)), 0.5)
    for correct in answers * 100:
        track.record(track.next_level(), correct)
    assert track.estimate() is None
