"""The simulated observer at each task, with nothing to go by but the framebuffer."""

import numpy as np
import pytest

from tests.services.display.support import BRIEF, make_trial, run_here, store

MASKED = BRIEF | {"gap_ms": 50, "mask_ms": 50}


def records_of(apparatus, logger, trials):
    run_here(apparatus, logger, session := store(logger, trials))
    return list(logger.trials(session))


@pytest.mark.parametrize(
    ("task", "alternatives", "settings"),
    [
        ("choice", 6, {}),
        ("choice", 2, {"feedback": "never", "scaling": "smooth", "size_deg": 4.1}),
        ("intervals", 2, {"fixation": {"window_deg": 2}}),
        ("oddity", 3, {}),
        ("abx", 2, {}),
        ("yes-no", 2, {}),
    ],
)
def test_it_does_each_task_and_ignores_the_masks(task, alternatives, settings, off_screen, logger):
    trials = [
        make_trial(n, alternatives, timing=MASKED, task=task, **settings) for n in range(1, 31)
    ]
    records = records_of(off_screen(resolution=(640, 480)), logger, trials)
    assert sum(record.answer.response == record.trial.natural for record in records) >= 23


def test_it_is_surer_when_there_is_more_to_see_and_cannot_see_the_right_answer(off_screen, logger):
    trials = [make_trial(n, confidence=4) for n in range(1, 81)]
    trials[1::2] = [(trial, textures[:1] * 2) for trial, textures in trials[1::2]]
    records = records_of(off_screen(resolution=(640, 480)), logger, trials)
    ratings = np.array([record.answer.later_responses[0].option for record in records])
    correct = np.array([record.answer.response == record.trial.natural for record in records])
    assert ratings[::2].mean() > ratings[1::2].mean() + 1
    assert correct[::2].mean() > 0.85
    assert 0.25 < correct[1::2].mean() < 0.75


def test_it_misses_about_half_of_a_deadline_at_its_median_delay(off_screen, logger):
    trials = [make_trial(n, timing=BRIEF | {"deadline_ms": 460}) for n in range(1, 31)]
    answers = [record.answer for record in records_of(off_screen(), logger, trials)]
    in_time = [one.rt_ms - one.window_ms for one in answers if one.HasField("response")]
    assert 7 <= len(in_time) <= 23
    assert max(in_time) <= 460
    assert not any(one.events for one in answers)
