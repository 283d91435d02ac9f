import json

import numpy as np
import pytest

from natstim.control.rig import Rig
from natstim.control.trials import OwnTrial
from natstim.errors import AlreadyFinishedError, InputError, RemedyError, StateError
from natstim.experiment.presentation import Layout, Timing
from tests.support.sessions import answer, write_protocol


@pytest.fixture
def rig(simulated_rig):
    with Rig(simulated_rig) as rig:
        yield rig


@pytest.fixture
def protocol(tmp_path):
    return write_protocol(tmp_path / "mine.toml")


def test_what_is_stored_is_what_stimgen_makes_from_the_recorded_seeds(rig, protocol):
    summary = rig.prepare(protocol, "stored")
    assert summary.session.corpus_digest == rig.stimgen.corpora()[0].digest
    assert json.loads(summary.session.protocol_json)["models"] == ["l2"]
    assert f"numpy {np.__version__}" in summary.session.versions["stimgen"]
    for record in rig.logger.trials(summary.session.id):
        trial, origin = record.trial, record.trial.origin
        again = rig.stimgen.generate(
            "l2", 3, origin.seed, set_seed=origin.set_seed, natural=trial.natural
        )
        stored = list(rig.logger.textures(trial.texture_digests))
        np.testing.assert_array_equal(stored, again.textures)
        [size] = {item.size_deg for item in trial.presentation.steps[1].items}
        assert (origin.model_digest, size) == (again.model_digest, 3)


def test_an_unfinished_session_is_resumed_and_a_finished_one_never_replaced(rig, protocol):
    first = rig.prepare(protocol, "twice")
    answer(rig.logger, first.session, 1)
    resumed = rig.prepare(protocol, " twice ", seed=first.session.seed)
    assert (resumed.session, resumed.answered) == (first.session, 1)
    # That answer was stored with another apparatus than this rig's.
    with pytest.raises(RemedyError, match="refresh_hz was 100, and is 60") as refusal:
        rig.start(resumed)
    assert refusal.value.remedy == "changed-rig"
    assert "--changed-rig" not in refusal.value.cause
    rig.start(resumed, changed_rig=True)
    assert [status.summary.answered for status in rig.follow(resumed)][-1] == 4
    with pytest.raises(AlreadyFinishedError, match="twice has done mine already"):
        rig.prepare(protocol, "twice", again=False)
    second = rig.prepare(protocol, "twice")
    assert second.session.seed != first.session.seed
    assert [each.answered for each in rig.logger.sessions("twice")] == [4, 0]


def test_a_seed_repeats_a_session(rig, protocol):
    sessions = [rig.prepare(protocol, name, seed=5).session for name in ("twin 1", "twin 2")]
    first, second = ([each.trial for each in rig.logger.trials(s.id)] for s in sessions)
    assert first == second


def test_a_change_under_an_unfinished_session_stops_and_offers_new(rig, protocol):
    first = rig.prepare(protocol, "changed", seed=1)
    with pytest.raises(StateError, match=r"its seed is 1, not 2.*--new"):
        rig.prepare(protocol, "changed", seed=2)
    protocol.write_text("# A comment is no change.\n" + protocol.read_text())
    assert rig.prepare(protocol, "changed") == first
    write_protocol(protocol, trials=5)
    with pytest.raises(StateError, match=r"protocol has changed.*--new"):
        rig.prepare(protocol, "changed")
    assert rig.prepare(protocol, "changed", new=True).trials == 5
    assert len(rig.logger.sessions("changed")) == 2


def test_a_session_that_was_set_aside_is_not_resumed(rig, protocol):
    pilot = rig.prepare(protocol, "pilot").session
    rig.logger.set_aside(pilot.id, "pilot")
    assert rig.prepare(protocol, "pilot").session.id != pilot.id


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('models = ["icaa"]\npatch_sizes = [3]', "models: .*'icaa'. Did you mean 'ica'"),
        ('models = ["tica"]\npatch_sizes = [8]', "models: .*no shuffle"),
        ('models = ["l2"]\npatch_sizes = [3]\nconditions = ["binry"]', "conditions: .*'binary'"),
        ('models = ["l2"]\npatch_sizes = [3]\ncorpus = "bultin"', "corpus: .*'builtin'"),
        ('models = ["l2"]\npatch_sizes = [3]\n[layout]\nsize_deg = 80', ".*fit"),
    ],
)
def test_a_protocol_that_cannot_run_is_refused_before_anything_is_stored(
    rig, tmp_path, text, message
):
    (path := tmp_path / "wrong.toml").write_text(text)
    with pytest.raises(InputError, match=f"wrong.toml: {message}"):
        rig.prepare(path, "refused")
    assert rig.logger.sessions("refused") == []


def test_catch_trials_show_two_different_natural_sets(rig, tmp_path):
    protocol = write_protocol(tmp_path / "catch.toml", extra="catch_trials = 3")
    summary = rig.run(rig.prepare(protocol, "caught"))
    trials = [record.trial for record in rig.logger.trials(summary.session.id)]
    catches = [trial for trial in trials if json.loads(trial.factors_json)["model"] == "natural"]
    assert (summary.answered, len(catches)) == (7, 3)
    assert all(len(set(trial.texture_digests)) == 2 for trial in catches)


def test_a_script_runs_its_own_arrays_and_adds_more(rig):
    rng = np.random.default_rng(0)
    shown = {"timing": Timing(viewing="unlimited"), "layout": Layout(size_deg=4, background=0.5)}
    trials = [OwnTrial(rng.random((4, 10, 20)), n % 4, "noise", **shown) for n in range(5)]
    summary = rig.new_session("script", "staircase")
    assert rig.run(rig.add_trials(summary, trials[:2])).answered == 2
    assert rig.run(rig.add_trials(summary, trials[2:])).answered == 5
    with pytest.raises(InputError, match="fit"):
        rig.add_trials(summary, [OwnTrial(trials[0].textures, 0, layout=Layout(size_deg=80))])
    records = list(rig.logger.trials(summary.session.id))
    assert [record.trial.natural for record in records] == [0, 1, 2, 3, 0]
