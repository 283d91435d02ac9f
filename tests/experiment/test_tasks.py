import random
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natstim.experiment.counterbalancing import balanced_latin_square
from natstim.experiment.design import NUMERIC_SETTINGS, Design
from natstim.experiment.masks import noise_mask
from natstim.experiment.plan import plan_trials
from natstim.experiment.protocol import Cell, Protocol, load_protocol
from natstim.experiment.tasks import TASKS, make_task
from natstim.sessions.building import blank_trial
from natstim.sessions.validation import check_presentation

EVERY_TASK = [(name, count) for name in TASKS.names() for count in TASKS[name].alternatives]


def protocol(**keys):
    least = {"name": "p", "models": ["l2"], "patch_sizes": [3]}
    return Protocol.model_validate(least | {"training": {"trials_per_model": 0}} | keys)


@pytest.mark.parametrize(("name", "count"), EVERY_TASK)
def test_every_task_shows_each_texture_once_masks_it_and_then_asks(name, count):
    design = Design(task=name, alternatives=count, confidence=3, timing={"mask_ms": 50})
    task = make_task(design, 4)
    steps = task.presentation("test").steps
    shown = [[item.texture for item in step.items] for step in steps if step.items]
    assert sorted(at for each in shown[::2] for at in each) == list(range(task.textures))
    assert shown[1::2] == [[task.textures + at for at in each] for each in shown[::2]]
    assert [len(step.question.options) for step in steps if step.question] == [count, 3]
    message = blank_trial(task, "test", {}).presentation.SerializeToString()
    assert check_presentation(message) == (2 * task.textures, count)


@pytest.mark.parametrize(("name", "count"), EVERY_TASK)
def test_the_right_answer_follows_from_the_kinds_by_the_tasks_rule(name, count):
    task = make_task(Design(task=name, alternatives=count), 4)
    rules = {
        "natural": lambda kinds: kinds.index("reference"),
        "odd": lambda kinds: kinds.index(min(kinds, key=kinds.count)),
        "match": lambda kinds: kinds.index(kinds[2]),
        "yes-no": lambda kinds: int(kinds[0] == "model"),
    }
    at_the_answer = Counter()
    for seed in range(200):
        kinds = list(task.kinds(answer := seed % count, random.Random(seed)))
        assert rules[task.judgement](kinds) == answer
        at_the_answer[kinds[answer % len(kinds)]] += 1
    if task.judgement in ("odd", "match"):
        # Otherwise finding the natural texture would do.
        assert 75 < at_the_answer["reference"] < 125
        assert task.request("l2", "unperturbed", 1, 0).kinds


def test_buttons_go_in_reading_order_whatever_the_order_of_the_places():
    design = Design(layout={"places_deg": [[5, 0], [-5, 0]]})
    options = make_task(design, 3).options()
    assert [(each.label, each.button, each.texture) for each in options] == [
        ("Right", 1, 0),
        ("Left", 0, 1),
    ]


@pytest.mark.parametrize("count", range(2, 9))
def test_a_choice_at_an_eccentricity_has_every_texture_that_far_out(count):
    design = Design(alternatives=count, layout={"eccentricity_deg": 9})
    [step] = make_task(design, 3).stimulus()
    distances = [np.hypot(item.place.x_deg, item.place.y_deg) for item in step.items]
    np.testing.assert_allclose(distances, 9, atol=1e-5)
    assert len({item.place for item in step.items}) == count


@pytest.mark.parametrize(
    ("when", "told"), [("always", [1, 1]), ("training", [1, 0]), ("never", [0, 0])]
)
def test_feedback_is_given_when_the_protocol_says(when, told):
    task = make_task(Design(feedback=when), 3)
    assert [bool(task.presentation(phase).feedback) for phase in ("training", "test")] == told


@pytest.mark.parametrize("name", NUMERIC_SETTINGS)
def test_any_change_of_a_setting_changes_what_is_stored_unless_it_is_a_factor(name):
    tasks = [
        make_task(Design().at({name: level}))
        for level in ((2, 4), (0.25, 0.5))[name not in ("alternatives", "confidence")]
    ]
    assert len({blank_trial(task, "test", {}).settings_json for task in tasks}) == 2
    assert len({blank_trial(task, "test", {name: 1}).settings_json for task in tasks}) == 1


def test_vary_crosses_its_settings_with_models_and_conditions():
    varied = protocol(
        models=["l2", "rnd"], trials_per_cell=3, vary={"hold_ms": [50, 100], "morph": [0.1, 1]}
    )
    plan = plan_trials(varied, 0)
    seen = Counter((t.model, t.task.design.timing.hold_ms, t.request.morph) for t in plan)
    assert seen == {(m, h, s): 3 for m in ("l2", "rnd") for h in (50, 100) for s in (6 / 64, 1)}
    assert varied.factors(Cell("l2", 3, "unperturbed", (("morph", 0.1),)))["morph"] == 6 / 64


def test_balanced_sides_are_equally_frequent_in_each_cell():
    plan = plan_trials(load_protocol("peripheral-oddity"), 0)
    counts = Counter((trial.cell, trial.answer) for trial in plan if trial.phase == "test")
    assert (len(counts), set(counts.values())) == (18, {10})


def test_jitter_is_uniform_up_to_its_limit():
    plan = plan_trials(protocol(trials_per_cell=500, timing={"jitter_ms": 300}), 0)
    quartiles = np.percentile([trial.jitter_ms for trial in plan], [0, 25, 50, 75, 100])
    np.testing.assert_allclose(quartiles, [0, 75, 150, 225, 300], atol=15)


def test_a_break_says_how_far_the_session_has_come_in_the_protocols_words():
    text = {"rest": "Pause {x}.", "progress": "{done} von {total} ({percent} %)"}
    plan = plan_trials(protocol(trials_per_cell=8, order={"break_every": 2}, text=text), 0)
    assert plan[6].message == "Pause {x}.\n\n6 von 8 (75 %)"


def test_fixation_control_brings_a_mark_and_spares_with_fresh_textures():
    plan = plan_trials(protocol(trials_per_cell=10, fixation={"window_deg": 2}), 0)
    assert [trial.spare for trial in plan] == [False] * 10 + [True] * 5
    assert len({trial.set_seed for trial in plan}) == 15
    steps = plan[0].task.presentation("test").steps
    assert [(step.name, bool(step.gaze)) for step in steps] == [
        *(("fixate", True), ("pause", True), ("stimulus", True), ("answer", False))
    ]
    assert steps[0].fixation_deg > 0


@given(st.integers(2, 12))
def test_a_latin_square_balances_places_and_predecessors(count):
    rows = balanced_latin_square(count)
    places = Counter(pair for row in rows for pair in enumerate(row))
    follows = Counter(pair for row in rows for pair in pairwise(row))
    assert (len(places), len(set(places.values()))) == (count * count, 1)
    assert (len(follows), len(set(follows.values()))) == (count * (count - 1), 1)


def test_counterbalanced_conditions_come_in_blocks_whose_order_differs():
    blocks = protocol(conditions=["unperturbed", "binary"], order={"conditions": "counterbalanced"})
    orders = [
        [condition for condition, _ in groupby(t.condition for t in plan_trials(blocks, 0, row))]
        for row in (0, 1)
    ]
    assert orders == [["unperturbed", "binary"], ["binary", "unperturbed"]]


def test_a_mask_has_the_spectrum_of_photographs():
    spectra = [abs(np.fft.rfft(noise_mask((64, 64), seed).mean(axis=0))) for seed in range(100)]
    slope = np.polyfit(np.log(range(1, 17)), np.log(np.mean(spectra, axis=0)[1:17]), 1)[0]
    assert slope == pytest.approx(-1, abs=0.1)
