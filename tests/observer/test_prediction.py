import numpy as np
import pytest

from natstim.experiment.plan import TEST, plan_trials
from natstim.experiment.protocol import Protocol
from natstim.images import Corpus
from natstim.observer import Observer
from natstim.observer.prediction import predict
from natstim.stimuli.generator import Generator


@pytest.fixture(scope="module")
def generator(tmp_path_factory):
    return Generator({"builtin": Corpus.builtin()}, tmp_path_factory.mktemp("fits"))


def protocol(**settings):
    return Protocol(name="test", patch_sizes=[4], training={"patch_size": 4}, **settings)


@pytest.mark.parametrize(
    ("task", "count"), [("choice", 2), ("choice", 4), ("oddity", 3), ("abx", 2), ("yes-no", 2)]
)
def test_a_poor_model_shows_in_every_task_unless_the_morph_hides_it(generator, task, count):
    chosen = protocol(models=["rnd"], task=task, alternatives=count, vary={"morph": [0.0, 1.0]})
    hidden, plain = predict(chosen, generator)
    assert (hidden.cell.levels, plain.cell.levels) == ((("morph", 0),), (("morph", 1),))
    assert (hidden.score.above_chance, hidden.observers_needed, hidden.score.cues) == (
        False,
        None,
        (),
    )
    assert plain.score.percent_correct > 100 / count + 15
    assert "more contrast fluctuation" in plain.score.cues
    assert plain.observers_needed <= 2


def test_settings_that_the_observer_cannot_see_get_no_rows_of_their_own(generator):
    track = {"vary": "morph", "method": "quest+", "levels": [0.25, 0.5, 1.0], "trials": 30}
    rows = predict(protocol(models=["rnd"], vary={"hold_ms": [50, 200]}, adaptive=track), generator)
    assert [row.cell.levels for row in rows] == [(("morph", at),) for at in track["levels"]]
    percents = [row.score.percent_correct for row in rows]
    assert percents == sorted(percents)


def test_each_number_of_alternatives_has_its_own_chance(generator):
    two, four = predict(
        protocol(models=["l2"], morph=0.0, vary={"alternatives": [2, 4]}), generator
    )
    assert two.score.percent_correct == pytest.approx(50, abs=2)
    assert four.score.percent_correct == pytest.approx(25, abs=2)


def test_the_prediction_is_what_observers_score_trial_by_trial(generator):
    chosen, correct = protocol(models=["l2"]), []
    for seed in range(30):
        observer = Observer(seed)
        for trial in plan_trials(chosen, seed):
            stimulus = generator.generate(trial.request)
            answer = observer.choose(stimulus.textures)
            observer.learn(stimulus.natural)
            correct += [answer == stimulus.natural] * (trial.phase == TEST)
    (predicted,) = predict(chosen, generator)
    assert 60 < predicted.score.percent_correct == pytest.approx(100 * np.mean(correct), abs=5)


@pytest.mark.acceptance
def test_predicts_people_on_models_left_out_of_the_fit(datasets):
    from benchmarks import observer

    people = observer.table_2()
    left_out = observer.leave_one_model_out(observer.simulate_grid(observer.van_hateren()), people)
    assert left_out.corr(people, "spearman") >= 0.90
    assert (left_out - people).abs().mean() <= 5
