import numpy as np

from natstim.control.compiling import Compiler
from natstim.experiment.plan import plan_trials
from natstim.experiment.protocol import Protocol
from natstim.sessions.sequencing import Sequencer
from natstim.sessions.textures import pack_texture, texture_digest
from natstim.v1.session_pb2 import Answer, Trial


def test_a_spare_is_due_once_for_each_broken_trial_of_its_cell():
    sequencer, spare = Sequencer(), Trial(cell=1, spare=True)
    sequencer.record(Trial(cell=2), Answer(broken_fixation=True))
    assert not sequencer.is_due(spare)
    sequencer.record(Trial(cell=1), Answer(broken_fixation=True))
    assert sequencer.is_due(spare)
    sequencer.record(spare, Answer(broken_fixation=True))
    assert sequencer.is_due(spare)
    sequencer.record(spare, Answer(response=0))
    assert not sequencer.is_due(spare)


def test_a_track_moves_on_scored_answers_alone_and_each_level_gets_its_own_pixels():
    rule = {"vary": "morph", "method": "staircase", "down": 1, "levels": [0.25, 0.5, 1]}
    keys = {"models": ["l2"], "patch_sizes": [3], "training": {"trials_per_model": 0}}
    protocol = Protocol(name="p", adaptive=rule, **keys)
    plan = plan_trials(protocol, 0)
    compiler, rng = Compiler(protocol, plan), np.random.default_rng(0)
    levels = [[pack_texture(rng.random(shape)) for shape in ((2, 3), (4, 1))] for _ in range(3)]
    stored = compiler.stored(plan[0], levels, ["natural", "shuffle:l2"])
    right = stored[0].natural
    sequencer = Sequencer(compiler.tracks())
    answers = [Answer(response=right), Answer(), Answer(response=right), Answer(response=1 - right)]
    for answer, level in zip([*answers, Answer()], (2, 1, 1, 0, 1), strict=True):
        trial, textures = sequencer.resolve(*stored)
        assert textures == levels[level]
        assert trial.texture_digests == list(map(texture_digest, textures))
        assert f'"morph":{rule["levels"][level]},' in trial.factors_json
        sequencer.record(trial, answer)
    assert sequencer.progress()[0].answered == 3
