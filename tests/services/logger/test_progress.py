import json
import random
from contextlib import closing

import pytest

from natstim.adaptive import Adaptive, Procedure
from natstim.sessions.textures import pack_texture, texture_digest
from natstim_logger import progress
from natstim_logger.database import Database
from tests.services.logger.support import (
    MORPHS,
    answer_next,
    client_of,
    morph_tracks,
    morph_trials,
    plain_trials,
    store_trials,
)


def test_a_spare_is_shown_only_for_a_broken_fixation_in_its_cell(logger):
    trials = list(plain_trials(6))
    for (trial, _), cell in zip(trials, (1, 2, 1, 2, 1, 1), strict=True):
        trial.cell, trial.spare = cell, trial.number > 3
    summary = store_trials(logger, trials)
    assert summary.trials == 3
    seen = []
    for broken in (True, False, False, True, True):
        assert not summary.finished
        fields = {"broken_fixation": True} if broken else {"response": 0}
        trial, _, summary = answer_next(logger, summary.session.id, **fields)
        seen.append((trial.number, summary.trials))
    assert seen == [(1, 4), (2, 4), (3, 4), (5, 5), (6, 5)]
    assert (summary.finished, summary.broken_fixations, summary.tallies[0].answered) == (True, 3, 2)
    assert logger.next_trial(summary.session.id) is None
    assert logger.verify().faults == []


@pytest.mark.parametrize("method", ["quest+", "staircase"])
def test_each_track_follows_its_own_answers_and_stores_what_was_shown(logger, method):
    tracks, rng = morph_tracks(2, method), random.Random(0)
    summary = store_trials(logger, morph_trials(40, 2), tracks)
    assert summary.factor_names == ["model", "morph"]
    session = summary.session
    rule = Adaptive(vary="morph", method=method, levels=MORPHS)
    alone, shown = {track: Procedure(rule, 0.5) for track in (1, 2)}, []
    for planned, _ in morph_trials(40, 2):
        level = alone[planned.track].next_level()
        correct = rng.random() < 0.6 + MORPHS[level]
        trial, textures, summary = answer_next(
            logger, session.id, response=planned.natural ^ (not correct)
        )
        alone[planned.track].record(level, correct)
        assert json.loads(trial.factors_json)["morph"] == MORPHS[level]
        assert (textures[1 - trial.natural] == 1).mean() == MORPHS[level]
        assert trial.texture_digests == [texture_digest(pack_texture(each)) for each in textures]
        shown.append(trial)
    assert len({trial.factors_json for trial in shown}) > 2
    assert [record.trial for record in logger.trials(session.id)] == shown
    assert [(each.answered, each.next_level) for each in summary.tracks] == [
        (20, MORPHS[each.next_level()]) for each in alone.values()
    ]
    assert logger.store_session(session, morph_trials(40, 2), tracks) == summary
    assert logger.verify().faults == []


def test_a_trial_reads_only_itself_however_many_came_before(tmp_path, monkeypatch):
    recorded = []
    record = progress.Sequencer.record
    monkeypatch.setattr(
        progress.Sequencer, "record", lambda *given: (recorded.append(1), record(*given))
    )
    with closing(Database(tmp_path)) as database, client_of(database) as logger:
        session = store_trials(logger, morph_trials(30, 1), morph_tracks(1, "quest+")).session
        for _ in range(30):
            answer_next(logger, session.id, response=0)
    assert len(recorded) == 30
