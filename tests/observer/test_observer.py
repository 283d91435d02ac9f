import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natstim.errors import InputError
from natstim.observer import Observer, Traits
from natstim.observer.cues import CUES
from natstim.observer.learning import Learners


def textures(rng, alternatives=2):
    """White noise, with tiles of uneven contrast in the first texture only."""
    noise = rng.normal(0, 0.05, (alternatives, 40, 40))
    noise[0] *= np.kron(rng.lognormal(-0.5, 0.7, (8, 8)), np.ones((5, 5)))
    return 0.5 + noise


def share_correct(observer, trials, alternatives=2, rewarded=0, feedback=True):
    rng, correct = np.random.default_rng(0), []
    for _ in range(trials):
        order = rng.permutation(alternatives)
        natural = order.tolist().index(rewarded)
        correct.append(observer.choose(textures(rng, alternatives)[order]) == natural)
        if feedback:
            observer.learn(natural)
    return np.mean(correct)


@pytest.mark.parametrize("alternatives", [2, 4])
def test_learns_an_obvious_cue(alternatives):
    assert share_correct(Observer(1), 150, alternatives) > 0.85


def test_without_feedback_it_goes_by_what_it_expects_of_photographs():
    assert share_correct(Observer(1), 200, feedback=False) > 0.7
    assert share_correct(Observer(1), 200, rewarded=1, feedback=False) < 0.3


def trial_of(judgement, rng, differ):
    """Textures and the right option. Unless they `differ`, all come from one source."""

    def draw(uneven):
        return textures(rng)[0 if uneven and differ else 1]

    right, uneven = int(rng.integers(3 if judgement == "odd" else 2)), bool(rng.integers(2))
    if judgement == "yes-no":
        return [draw(right == 0)], right
    if judgement == "odd":
        return [draw(uneven == (at == right)) for at in range(3)], right
    return [draw(uneven == (at in (right, 2))) for at in range(3)], right


@pytest.mark.parametrize("feedback", [True, False])
@pytest.mark.parametrize(("judgement", "chance"), [("odd", 1 / 3), ("match", 0.5), ("yes-no", 0.5)])
def test_each_judgement_beats_chance_only_if_the_textures_differ(judgement, chance, feedback):
    shares = []
    for differ in (True, False):
        observer, rng, correct = Observer(1), np.random.default_rng(0), []
        for _ in range(200):
            pixels, right = trial_of(judgement, rng, differ)
            correct.append(observer.choose(pixels, judgement) == right)
            if feedback:
                observer.learn(right)
        shares.append(np.mean(correct))
    assert shares[0] > chance + 0.2
    assert shares[1] == pytest.approx(chance, abs=0.1)


@pytest.mark.parametrize(("judgement", "count"), [("natural", 2), ("odd", 3), ("match", 3)])
def test_accuracy_rises_with_confidence_and_every_step_is_used(judgement, count):
    learners = Learners(4000, Traits(), np.random.default_rng(0))
    cues = np.zeros((4000, count, len(CUES)))
    cues[:, [0, 2] if judgement == "match" else 0] = 0.35
    for _ in range(30):
        correct = learners.choose(cues, judgement) == 0
        ratings = learners.rate(4)
        learners.learn(0)
    assert np.bincount(ratings).min() > 400
    assert (np.diff([correct[ratings == step].mean() for step in range(4)]) > 0).all()


def test_a_lone_texture_is_judged_against_those_of_its_own_kind():
    rng = np.random.default_rng(0)
    learners = Learners(500, Traits(), rng)
    for _ in range(80):
        kinds, right = rng.integers(2, size=(2, 500))
        cues = (10.0 * kinds - right)[:, None, None] * np.ones(len(CUES))
        correct = learners.choose(cues, "yes-no", kinds) == right
        learners.learn(right)
    assert correct.mean() > 0.9


def test_refuses_a_judgement_that_does_not_fit_the_textures():
    with pytest.raises(InputError, match="'odd' must be from 3"):
        Observer().choose(np.zeros((2, 8, 8)), "odd")
    with pytest.raises(InputError, match="Allowed: natural, odd"):
        Observer().choose(np.zeros((2, 8, 8)), "brighter")


def test_follows_the_feedback_when_it_reverses():
    observer = Observer(1, Traits(learning_rate=1))
    share_correct(observer, 100)
    share_correct(observer, 50, rewarded=1)
    assert share_correct(observer, 100, rewarded=1) > 0.85


def test_half_of_the_lapses_are_errors():
    observer = Observer(1, Traits(noise=0, lapse_rate=0.4))
    assert share_correct(observer, 600) == pytest.approx(0.8, abs=0.05)


def test_a_seed_repeats_the_answers():
    def answers(seed):
        observer = Observer(seed)
        return [observer.choose(np.zeros((4, 8, 8))) for _ in range(40)]

    assert answers(3) == answers(3) != answers(4)
    assert set(answers(3)) == {0, 1, 2, 3}


@pytest.mark.filterwarnings("error")
@given(st.integers(2, 4), st.integers(1, 50), st.integers(1, 50), st.booleans())
def test_takes_any_shape_and_flat_textures(alternatives, height, width, flat):
    observer = Observer()
    pixels = np.random.default_rng(0).random((alternatives, height, width)) * (not flat)
    for _ in range(2):
        assert observer.choose(pixels) in range(alternatives)
        observer.learn(1)


@pytest.mark.parametrize("pixels", [np.zeros((8, 8)), np.zeros((2, 0, 3)), [[[np.nan]], [[0]]]])
def test_refuses_what_is_not_textures(pixels):
    with pytest.raises(InputError, match="Textures must be"):
        Observer().choose(pixels)


def test_refuses_feedback_on_a_texture_that_was_not_shown():
    observer = Observer()
    observer.choose(np.zeros((2, 8, 8)))
    with pytest.raises(InputError, match="from 0 to 1"):
        observer.learn(2)
