"""A session is of one fit, and later sessions use it again."""

import shutil

import numpy as np
import pytest

import natstim
from natstim.cache.fits import CachedFit
from natstim.common.folders import fits_folder
from natstim.control.export import export, trial_table
from natstim.control.export.bundle.remaking import remake
from natstim.errors import StateError
from natstim.launch.supervisor import Supervisor, free_ports
from natstim.stimuli.request import Request
from tests.services.logger.support import answer_next, plain_trials, store_trials
from tests.support.sessions import write_protocol


def make_samples(name, seed):
    return natstim.import_samples(np.random.default_rng(seed).normal(size=(3000, 3, 3)), name)


def get_digests(rig, summary):
    return {record.trial.origin.model_digest for record in rig.logger.trials(summary.session.id)}


def write_sampled_protocol(path, model):
    path.write_text(write_protocol(path).read_text().replace("l2", model))
    return path


@pytest.fixture
def rig(simulated_rig):
    with natstim.Rig(simulated_rig) as rig:
        yield rig


def test_import_while_a_session_is_made_rejects_the_session(rig, tmp_path, monkeypatch):
    rig.stimgen.import_samples(make_samples("replaced", 0))
    protocol = write_sampled_protocol(tmp_path / "replaced.toml", "replaced")
    monkeypatch.setattr("natstim.rpc.stimgen_messages.MAX_STIMULI", 2)

    def replace_samples(stage, fraction):
        if stage == "Making the stimuli":
            rig.stimgen.import_samples(make_samples("replaced", 1), overwrite=True)

    with pytest.raises(StateError, match="imported again"):
        rig.prepare(protocol, "one fit", progress=replace_samples)
    assert rig.logger.sessions("one fit") == []
    assert get_digests(rig, rig.prepare(protocol, "one fit")) == {
        make_samples("replaced", 1).digest
    }


def test_each_exported_row_has_its_own_trials_digest(rig):
    trials = list(plain_trials(2))
    for (trial, _), digest in zip(trials, ("first", "second"), strict=True):
        trial.origin.model_digest = digest
    summary = store_trials(rig.logger, trials, subject="two fits")
    for _ in trials:
        answer_next(rig.logger, summary.session.id, response=0)
    assert list(trial_table(rig.logger, [summary])["model_digest"]) == ["first", "second"]


def test_study_keeps_its_samples_and_a_plain_protocol_takes_the_new_ones(rig, tmp_path, caplog):
    first, second = make_samples("iterated", 0), make_samples("iterated", 1)
    protocol = write_sampled_protocol(tmp_path / "iterated.toml", "iterated")
    (study := tmp_path / "iterated-study.toml").write_text('sessions = ["iterated.toml"]')
    for number, model in enumerate((first, second)):
        rig.stimgen.import_samples(model, overwrite=True)
        assert get_digests(rig, rig.prepare(protocol, f"iterated {number}")) == {model.digest}
        assert get_digests(rig, rig.prepare(study, f"iterated {number}")) == {first.digest}
    assert "continues with its stored fit of iterated" in caplog.text


def test_loaded_fit_serves_only_requests_that_expect_it(rig, tmp_path):
    model = natstim.fit("l2", natstim.Corpus.builtin().patches(3, 2000))
    model.save(tmp_path / "l2.npz")
    with pytest.raises(StateError, match="not the expected"):
        rig.stimgen.generate("l2", 3, 0, expected_model_digest=model.digest)
    assert rig.stimgen.load_fit((tmp_path / "l2.npz").read_bytes()) == model.digest
    request = Request("rnd", 3, 0, reference="l2", expected_reference_digest=model.digest)
    assert next(rig.stimgen.generate_many([request])).reference_digest == model.digest
    assert rig.stimgen.generate("l2", 3, 0).model_digest != model.digest


def test_evicted_fit_is_used_again_and_bundled(tmp_path):
    """The first rig's `l2` stands for a fit that cannot be reproduced, as under another NumPy."""
    protocol = write_protocol(tmp_path / "day.toml")
    (study := tmp_path / "study.toml").write_text('sessions = ["day.toml"]')
    corpus, cache = natstim.Corpus.builtin(), tmp_path / "rig/stimgen"
    entry = CachedFit(cache, corpus, 3, model="l2")
    entry.path.parent.mkdir(parents=True)
    (model := natstim.fit("l2", corpus.patches(3, 2000))).save(entry.path)
    sessions = []
    for subject in ("before", "after"):
        with (
            Supervisor(tmp_path / "rig", free_ports(), simulate=True) as supervisor,
            natstim.Rig(str(supervisor.address)) as rig,
        ):
            sessions += [rig.run(rig.prepare(path, subject, seed=1)) for path in (study, protocol)]
            if subject == "after":
                table = trial_table(rig.logger)
                export(rig.logger, "bundle", tmp_path / "bundle")
                assert rig.stimgen.fit("l2", 3).digest != model.digest
        shutil.rmtree(cache)
    assert set(table["model_digest"]) == {model.digest}
    assert (table["textures"].nunique(), table["log_likelihood"].nunique(dropna=False)) == (4, 1)
    comparison = remake(tmp_path / "bundle", [corpus], fits_folder())
    assert (comparison.remade, comparison.differences) == (16, [])
