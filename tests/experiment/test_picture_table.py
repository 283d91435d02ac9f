from collections import Counter

import pytest
from PIL import Image

from natstim.errors import InputError
from natstim.experiment.plan import plan_trials
from natstim.experiment.protocol import load_protocol

CLEAN = "left,right,answer,category,hold_ms\nin/a.png,b.png,1,face,100\nb.png,in/a.png,2,house,50\n"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("in/a.png", "b.png"):
        Image.new("L", (4, 4), len(name)).save(tmp_path / name)

    def load(table, extra="", encoding="utf-8"):
        (tmp_path / "t.csv").write_text(table, encoding, newline="")
        (tmp_path / "p.toml").write_text(f'stimuli = "t.csv"\n{extra}')
        return load_protocol(tmp_path / "p.toml")

    return load


def test_a_row_is_a_trial_and_a_timing_column_sets_its_timing(load):
    plan = plan_trials(load(CLEAN, '[order]\nrows = "listed"'), 0)
    assert [(t.row.pictures, t.answer, t.task.design.timing.hold_ms) for t in plan] == [
        (("in/a.png", "b.png"), 0, 100),
        (("b.png", "in/a.png"), 1, 50),
    ]
    assert plan[0].row.factors == {"category": "face", "hold_ms": 100}


@pytest.mark.parametrize(
    "saved",
    [
        "My trials\r\n\r\nLeft;Right;Correct;Category;Hold ms\r\n"
        "in\\a.png;b.png;Left;face;100,0\r\n"
        ";;;;\r\nb.png;in\\a.png;RIGHT;house;50\r\n",
        "hold_ms\tright\tleft\tcategory\tright answer\n100\tb.png\tin/a.png\tface\tin/a.png\n"
        "50\tin/a.png\tb.png\thouse\tin/a.png\n",
    ],
)
def test_a_table_is_the_same_however_it_was_saved(load, saved):
    assert load(saved, encoding="utf-16").table.digest == load(CLEAN).table.digest


def test_a_changed_picture_changes_the_digest(load, tmp_path):
    before = load(CLEAN).table.digest
    Image.new("L", (4, 4), 99).save(tmp_path / "b.png")
    assert load(CLEAN).table.digest != before


@pytest.mark.parametrize(
    ("table", "extra", "message"),
    [
        (CLEAN.replace(",1,", ",0,"), "", "line 2: .*number from 1"),
        (CLEAN.replace(",2,", ",3,"), "", "line 3: .*from 1 to 2"),
        (CLEAN.replace("\nb.png", "\nc.png"), "", r"line 3: There is no file .*c\.png"),
        (CLEAN.replace("\nb.png", "\n"), "", "line 3: left names no picture"),
        (CLEAN.replace("answer", "key"), "", "no column for the right answer"),
        (CLEAN.replace(",50", ",-5"), "", "line 3: .*hold_ms"),
        (CLEAN.replace(",100", ",100 ms"), "", "line 2: .*plain numbers"),
        (CLEAN, 'task = "oddity"', "takes 3 to 8 textures, not 2"),
        (CLEAN, 'models = ["l2"]', "models goes with models"),
        (CLEAN, "[vary]\nhold_ms = [1, 2]", "hold_ms is a column, and varied"),
        (CLEAN, '[timing]\nviewing = "unlimited"', "hold_ms = 50 and hold_ms = 100 give the same"),
        (CLEAN, "[vary]\nsize_deg_per_patch_pixel = [1, 2]", "give the same trial"),
        (CLEAN, "[layout]\nsize_deg_per_patch_pixel = 2", "Pictures have no patches"),
        (CLEAN, '[order]\nsides = "balanced"', "order.sides goes with models"),
        (CLEAN.replace("hold_ms", "contrast"), "contrast = 0.5", "contrast is a column, and set"),
        ("picture,answer\nb.png,1\n", 'task = "yes-no"', "one of yes, no, not '1'"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, table, extra, message):
    with pytest.raises(InputError, match=message):
        load(table, extra)


@pytest.mark.parametrize(("rows", "trials"), [(1, 7), (1000, 101)])
def test_every_track_of_a_table_has_its_full_length(load, rows, trials):
    table = CLEAN + "b.png,in/a.png,2,house,50\n" * rows
    rule = f'[adaptive]\nvary = "contrast"\nlevels = [0.5, 1]\ntrials = {trials}'
    lengths = Counter(trial.cell.levels for trial in plan_trials(load(table, rule), 0))
    assert lengths == {(("hold_ms", 100),): trials, (("hold_ms", 50),): trials}


def test_a_column_of_eccentricities_brings_the_fixation_mark(load):
    table = "left,right,answer,eccentricity_deg\nin/a.png,b.png,1,0\nb.png,in/a.png,2,5\n"
    assert load(table).layout.fixation_deg == 0.3
    assert load(table, "[layout]\nfixation_deg = 0").layout.fixation_deg == 0


def test_attention_rows_come_again_for_as_long_as_a_track_lasts(load):
    table = "left,right,answer,phase\nin/a.png,b.png,1,attention\n"
    rule = '[adaptive]\nvary = "contrast"\nlevels = [0.5, 1]\ntrials = 3'
    plan = plan_trials(load(table + "b.png,in/a.png,2,test\n", rule), 0)
    assert Counter(trial.phase for trial in plan) == {"attention": 3, "test": 3}
    with pytest.raises(InputError, match="has no test row"):
        load(table, rule)
