from collections import Counter, defaultdict
from itertools import groupby, product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from natstim.experiment.plan import estimate_seconds, plan_trials
from natstim.experiment.protocol import Protocol, load_protocol
from tests.support.paper import PAPER


def sets_by_cell(plan, phase):
    sets = defaultdict(list)
    for trial in plan:
        if trial.phase == phase and trial.model != "natural":
            sets[trial.model, trial.patch_size, trial.condition].append(trial.request.set_seed)
    return sets


@pytest.mark.parametrize("name", PAPER)
def test_each_protocol_is_the_papers(name):
    design, protocol = PAPER[name], load_protocol(name)
    plan = plan_trials(protocol, seed=1)
    counts = {cell: len(sets) for cell, sets in sets_by_cell(plan, "test").items()}
    assert counts == dict.fromkeys(design.cells, design.per_cell)
    assert sum(counts.values()) == design.total
    assert {trial.request.alternatives for trial in plan} == {design.alternatives}
    assert (protocol.timing.viewing, protocol.timing.feedback_ms) == design.timing
    assert estimate_seconds(protocol, plan) < 90 * 60


def test_training_comes_first_and_runs_go_from_large_patches_to_small():
    plan = plan_trials(load_protocol("exp1"), seed=2)
    assert [trial.phase for trial in plan] == ["training"] * 120 + ["test"] * 540
    assert set(Counter(trial.model for trial in plan[:120]).values()) == {20}
    runs = [plan[start : start + 30] for start in range(120, 660, 30)]
    for run in runs:
        assert len({trial.model for trial in run}) == 1
        assert [trial.patch_size for trial in run] == [5] * 10 + [4] * 10 + [3] * 10
    assert len({tuple(run[0].model for run in runs[at : at + 6]) for at in (0, 6, 12)}) > 1


def test_experiment_4_trains_again_before_its_binary_half():
    plan = plan_trials(load_protocol("exp4"), seed=3)
    blocks = [
        (*key, len(list(its))) for key, its in groupby(plan, lambda t: (t.condition, t.phase))
    ]
    assert blocks == [
        (condition, phase, count)
        for condition in ("high-contrast", "high-contrast+binary")
        for phase, count in (("training", 80), ("test", 576))
    ]
    assert all(plan[at].message for at in (0, 80, 656, 736))


def test_experiment_3_interleaves_its_conditions():
    test = [trial for trial in plan_trials(load_protocol("exp3"), 4) if trial.phase == "test"]
    switches = len(list(groupby(test, lambda trial: trial.condition)))
    assert 0.4 < switches / len(test) < 0.6


def test_the_natural_place_is_fair_but_not_balanced():
    protocol = load_protocol("exp1")
    rights = [sum(t.request.natural for t in plan_trials(protocol, seed)) for seed in range(8)]
    assert binomtest(sum(rights), 8 * 660).pvalue > 0.01
    assert len(set(rights)) > 4


protocols = st.builds(
    Protocol,
    name=st.just("any"),
    models=st.lists(st.sampled_from(["rnd", "l2", "gps"]), min_size=1, unique=True),
    patch_sizes=st.lists(st.integers(2, 6), min_size=1, unique=True),
    conditions=st.lists(st.sampled_from(["unperturbed", "binary"]), min_size=1, unique=True),
    trials_per_cell=st.integers(1, 13),
    catch_trials=st.integers(0, 9),
    training=st.fixed_dictionaries({"trials_per_model": st.integers(0, 5)}),
    order=st.fixed_dictionaries(
        {
            "conditions": st.sampled_from(["blocked", "interleaved"]),
            "models": st.sampled_from(["blocked", "interleaved"]),
            "run_length": st.integers(1, 15),
            "break_every": st.integers(0, 20),
        }
    ),
)


@given(protocols, st.integers(0, 2**53 - 2))
def test_any_protocol_shares_sets_among_models_and_repeats_none_in_a_cell(protocol, seed):
    plan = plan_trials(protocol, seed)
    assert plan == plan_trials(protocol, seed)
    assert [trial.number for trial in plan] == list(range(1, len(plan) + 1))
    assert sum(trial.model == "natural" for trial in plan) == protocol.catch_trials
    assert len({trial.request.seed for trial in plan}) == len(plan)
    assert plan[0].message == plan[0].task.instructions

    test = sets_by_cell(plan, "test")
    assert set(test) == set(product(protocol.models, protocol.patch_sizes, protocol.conditions))
    for (_, size, _), sets in test.items():
        assert len(set(sets)) == len(sets) == protocol.trials_per_cell
        assert set(sets) == set(test[protocol.models[0], size, protocol.conditions[0]])
    tested = {one for sets in test.values() for one in sets}
    assert tested.isdisjoint(t.request.set_seed for t in plan if t.phase == "training")
    assert tested.isdisjoint(t.request.set_seed for t in plan_trials(protocol, seed + 1))
