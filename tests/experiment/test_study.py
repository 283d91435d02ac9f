from collections import Counter

import pytest

from natstim.errors import NatstimError
from natstim.experiment.plan import plan_trials
from natstim.experiment.study import Study, load_experiment, load_study


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "study.toml").write_text(f'sessions = ["exp1", "exp3"]\n{text}')
        return load_study(tmp_path / "study.toml")

    return load


def orders(study, people):
    return [tuple(p.name for p in study.protocols_of(number)) for number in range(1, people + 1)]


def test_each_order_of_sessions_meets_each_order_of_blocks(load):
    study = load("")
    blocks = [study.block_order(number) % 2 for number in range(1, 13)]
    assert list(Counter(zip(orders(study, 12), blocks, strict=True)).values()) == [3] * 4


def test_a_fixed_order_is_as_listed_and_a_random_one_stays_with_its_participant(load):
    assert set(orders(load('order = "fixed"'), 9)) == {("exp1", "exp3")}
    random = orders(load('order = "Random"'), 20)
    assert (len(set(random)), random) == (2, orders(load('order = "random"'), 20))


def test_attention_trials_are_easy_and_spread_through_the_session():
    plan = plan_trials(load_study("morph-study").protocols[0], 0)
    easy = [trial for trial in plan if trial.phase == "attention"]
    assert {(trial.model, trial.request.morph, trial.adaptive) for trial in easy} == {
        ("rnd", 1, False)
    }
    assert [(trial.number - 21) // 13 for trial in easy] == list(range(10))


FIELDS = '[participant]\nage = "number"\nhand = ["Left", "Right"]\nnote = "text"'


def test_fields_are_taken_as_people_type_them(load):
    typed = {"Age ": "24,5", "hand": "LEFT", "note": "N/A"}
    assert load(FIELDS).check_fields(typed) == {"age": 24.5, "hand": "Left", "note": ""}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"age": "old"}, "age must be a number"),
        ({"age": "1,500"}, "age must be a number"),
        ({"hand": "both"}, "Allowed: left, right"),
        ({"hand": ""}, "records hand"),
        ({"aeg": "1"}, "Did you mean 'age'"),
    ],
)
def test_a_wrong_field_is_refused(load, change, message):
    with pytest.raises(NatstimError, match=message):
        load(FIELDS).check_fields({"age": "24", "hand": "left", "note": "x"} | change)


def test_a_rule_on_attention_needs_attention_trials(load):
    with pytest.raises(NatstimError, match=r"needs attention\.trials"):
        load("[exclude]\nattention_below_percent = 80")


@pytest.mark.parametrize("text", ['sessions = ["exp1"]', 'models = ["ica"]\npatch_sizes = [3]'])
def test_a_comment_in_an_old_code_page_stops_neither_a_study_nor_a_protocol(tmp_path, text):
    (path := tmp_path / "lab.toml").write_bytes(f"{text} # für Müller".encode("cp1252"))
    assert isinstance(load_experiment(path), Study) == text.startswith("sessions")
