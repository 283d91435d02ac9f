"""Protocols beyond the paper's, from their file through the simulated rig to the trial table."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import loadmat

from natstim.analysis import read_trials
from natstim.control import studies
from natstim.control.export import export, trial_table
from natstim.control.export.bundle.designs import DesignFiles
from natstim.control.export.selection import Selection
from natstim.control.rig import Rig
from natstim.control.trials import OwnTrial
from natstim.errors import InputError, NatstimError, StateError
from natstim.experiment.presentation import Layout, Timing
from natstim.experiment.protocol import load_protocol
from natstim.experiment.steps import Option
from natstim.experiment.study import load_study
from natstim.experiment.tasks import TASKS, Task
from tests.support.processes import natstim
from tests.support.sessions import write_protocol


@pytest.fixture
def rig(simulated_rig):
    with Rig(simulated_rig) as rig:
        yield rig


@pytest.fixture
def run(rig, tmp_path, request):
    def run(extra, trials=4):
        path = write_protocol(tmp_path / "design.toml", trials, extra)
        return trial_table(rig.logger, [rig.run(rig.prepare(path, request.node.name[-90:]))])

    return run


@pytest.mark.parametrize(
    ("task", "textures"), [("intervals", 2), ("oddity", 3), ("abx", 3), ("yes-no", 1)]
)
def test_each_task_is_stored_with_its_sources_masks_and_ratings(run, task, textures):
    table = run(f'task = "{task}"\nconfidence = 3\n[timing]\nhold_ms = 200\nmask_ms = 100', 12)
    assert list(table["correct"]) == list(table["natural"] == table["response"])
    assert set(table["confidence"]) <= {1, 2, 3}
    for sources, right in zip(table["sources"].str.split("|"), table["natural"], strict=True):
        shown, masks = sources[:textures], sources[textures:]
        assert masks == ["mask"] * textures
        assert {
            "intervals": lambda: shown[right] == "natural",  # noqa: B023
            "oddity": lambda: shown.count(shown[right]) == 1,  # noqa: B023
            "abx": lambda: shown[right] == shown[2] != shown[1 - right],  # noqa: B023
            "yes-no": lambda: (shown == ["natural"]) == (right == 0),  # noqa: B023
        }[task]()


def test_a_varied_duration_is_exported_as_it_was_shown(run):
    table = run("[vary]\nhold_ms = [55, 200]\n[timing]\nramp_ms = 0")
    assert set(table["factors"]) == {"model|patch_size|condition|hold_ms"}
    assert set(zip(table["hold_ms"], table["measured_ms"], strict=True)) == {(50, 50), (200, 200)}
    assert table["design_digest"].nunique() == 1
    assert table.groupby("hold_ms")["marker_code"].unique().map(len).tolist() == [1, 1]
    assert table["marker_code"].nunique() == 2


def test_a_missed_deadline_is_a_row_with_no_answer(run):
    table = run("[timing]\ndeadline_ms = 50")
    assert set(table["outcome"]) == {"unanswered"}
    assert table[["response", "correct", "rt_ms"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("extra", "message"),
    [("[timing]\nhold_ms = 5", "16.7"), ("[layout]\nsize_deg = 0.7", 'scaling = "smooth"')],
)
def test_what_the_screen_would_round_too_far_is_refused_before_trial_1(run, extra, message):
    with pytest.raises(InputError, match=rf"design\.toml: .*{message}"):
        run(extra)


def test_a_tracks_levels_are_those_that_the_screen_can_show(run):
    rule = '[adaptive]\nvary = "hold_ms"\nmethod = "staircase"\ndown = 1\ntrials = 40\n'
    table = run(f"{rule}levels = [5, 10, 20, 40, 80]\n[timing]\nramp_ms = 0")
    assert set(table["hold_ms"]) == {16.67, 33.33, 83.33}
    assert list(table["hold_ms"]) == list(table["measured_ms"])
    assert (set(table["track"]), set(table["tracked"])) == ({1}, {"hold_ms"})


def test_each_patch_size_has_the_widths_that_the_screen_can_show_of_it(rig, tmp_path):
    (path := tmp_path / "widths.toml").write_text(
        'models = ["rnd"]\npatch_sizes = [3, 4]\n[training]\ntrials_per_model = 0\n'
        '[adaptive]\nvary = "size_deg"\nlevels = [1, 2, 4]\ntrials = 4'
    )
    summary = rig.run(rig.prepare(path, "widths"))
    for record in rig.logger.trials(summary.session.id):
        level = json.loads(record.trial.factors_json)["size_deg"]
        assert level == pytest.approx(record.answer.size_deg, abs=1e-3)
    assert summary.answered == 8


def test_a_tables_rows_are_checked_as_one_shape_and_its_yes_is_natural(rig, tmp_path, monkeypatch):
    Image.new("L", (9, 9), 50).save(tmp_path / "a.png")
    (tmp_path / "t.csv").write_text("picture,answer,item\na.png,yes,1\na.png,no,2\na.png,no,3\n")
    (path := tmp_path / "own.toml").write_text(
        'stimuli = "t.csv"\ntask = "yes-no"\n[order]\nrows = "listed"\n[timing]\nhold_ms = 100'
    )
    checked, preflight = [], rig.display.preflight

    def noting(shapes, **options):
        checked.extend(shapes)
        return preflight(shapes, **options)

    monkeypatch.setattr(rig.display, "preflight", noting)
    summary = rig.run(rig.prepare(path, "yes and no"))
    assert [shape.presentation.steps[1].marker for shape in checked] == [35]
    export(rig.logger, "stimuli", tmp_path / "shown", [summary])
    assert list(pd.read_csv(tmp_path / "shown/stimuli.csv")["is_natural"]) == [1, 0, 0]

    (tmp_path / "t.csv").write_text("picture,answer\na.png,no\n")
    designs = DesignFiles(tmp_path, Selection(rig.logger, [summary]))
    sessions = summary.session, rig.prepare(path, "yes and no").session
    files = [tmp_path / designs.protocol(each.protocol_json, each) for each in sessions]
    assert [len(load_protocol(file).table.rows) for file in files] == [3, 1]


def test_a_morph_track_shows_what_stimgen_makes_at_that_level(rig, run):
    table = run('[adaptive]\nvary = "morph"\nlevels = [0.125, 0.25, 0.5, 1]\ntrials = 12')
    assert table["morph"].nunique() > 1
    assert set(table["condition"]) == {"independent"}
    for row in table.itertuples():
        asked = {"set_seed": row.set_seed, "natural": row.natural, "morph": row.morph}
        asked["manipulations"] = [row.condition]
        made = rig.stimgen.generate("l2", 3, row.seed, **asked).textures
        np.testing.assert_array_equal(list(rig.logger.textures(row.textures.split("|"))), made)


def test_a_task_from_one_file_needs_nothing_of_the_rig(run, monkeypatch):
    class SameDifferent(Task):
        alternatives = range(2, 3)
        instructions, question, judgement = "Wait for both.", "Were they alike?", "same"

        def kinds(self, answer, rng):
            first, other = rng.sample(["reference", "model"], 2)
            return [first, other if answer else first]

        def stimulus(self):
            return self.one_by_one()

        def options(self):
            return [Option("Same", 0), Option("Different", 1)]

    TASKS.names()
    monkeypatch.setitem(TASKS._parts, "same-different", SameDifferent)
    table = run('task = "same-different"', 8)
    different = table["sources"].str.split("|").map(lambda sources: len(set(sources)) - 1)
    assert (list(table["natural"]), set(table["task"])) == (list(different), {"same-different"})


def test_a_table_of_pictures_runs_and_its_columns_reach_every_export(rig, tmp_path):
    rng = np.random.default_rng(0)
    Image.fromarray(rng.integers(256, size=(900, 1200), dtype=np.uint8)).save(tmp_path / "a.jpg")
    Image.new("L", (31, 40), 188).save(tmp_path / "b.png")
    (tmp_path / "t.csv").write_text(
        'Left;Right;Answer;Größe;Trial;=kind\na.jpg;b.png;1;1,5;7;"a, b"\nb.png;a.jpg;;2;8;50%\n',
        "utf-8",
    )
    (tmp_path / "own.toml").write_text('stimuli = "t.csv"\n[order]\nrows = "listed"')
    summary = rig.run(rig.prepare(tmp_path / "own.toml", "pictures"))
    table = trial_table(rig.logger, [summary])
    expected = {"größe": [1.5, 2], "own_trial": [7, 8], "=kind": ["a, b", "50%"], "trial": [1, 2]}
    assert table[list(expected)].to_dict("list") == expected
    assert table["correct"].isna().tolist() == [False, True]
    assert list(table["size_deg"]) == pytest.approx([5, 5], abs=0.02)
    large, grey = rig.logger.textures(table["textures"][0].split("|"))
    # 5° are 251 pixels of the simulated screen, and 188 is half of white in sRGB.
    assert (large.shape, grey.shape) == ((188, 251), (40, 31))
    assert grey.mean() == pytest.approx(0.5, abs=0.005)

    for format, name in (("csv", "t2.csv"), ("mat", "t.mat"), ("bids", "bids")):
        export(rig.logger, format, tmp_path / name, [summary])
    assert "'=kind" in (tmp_path / "t2.csv").read_text("utf-8").splitlines()[0]
    assert list(read_trials(tmp_path / "t2.csv")["größe"]) == [1.5, 2]
    assert list(loadmat(tmp_path / "t.mat", simplify_cells=True)["trials"]["x_grosse"]) == [1.5, 2]

    Image.new("L", (31, 40), 0).save(tmp_path / "b.png")
    again = rig.prepare(tmp_path / "own.toml", "pictures")
    assert again.session.corpus_digest != summary.session.corpus_digest


def test_a_script_gets_each_answer_and_its_factors_reach_the_table(rig):
    rng, session = np.random.default_rng(0), rig.new_session("presenter", "mine")
    shown = {"timing": Timing(hold_ms=100), "layout": Layout(size_deg=4), "confidence": 2}
    outcomes = [
        rig.present(session, OwnTrial(rng.random((2, 20, 20)), 1, factors={"step": n}, **shown))
        for n in range(3)
    ]
    table = trial_table(rig.logger, [session])
    assert list(table["step"]) == [0, 1, 2]
    assert [(each.response, each.correct, each.confidence) for each in outcomes] == list(
        table[["response", "correct", "confidence"]].itertuples(index=False, name=None)
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"textures": [[[0.1, 0.2], [0.3]], [[0.1]]]}, "rows of equal length"),
        ({"textures": [[["a"]], [["b"]]]}, "must hold numbers"),
        ({"textures": [[[0.5]]]}, "takes 2 to 8 textures, not 1"),
        ({"factors": {"hold_ms": 50}}, "timing has 3000"),
        ({"factors": {"level": [1]}}, "finite number, or text"),
        ({"feedback": "no"}, "feedback: .*'never'"),
    ],
)
def test_a_scripts_mistake_is_one_clear_error(keys, message):
    with pytest.raises(InputError, match=message):
        OwnTrial(**{"textures": [[[0.5]], [[0.5]]], "natural": 0} | keys).stored(1)


def test_a_study_runs_each_participants_next_session_and_forgets_one_who_withdraws(rig, tmp_path):
    for day in "ab":
        write_protocol(tmp_path / f"{day}.toml")
    text = 'sessions = ["a.toml", "b.toml"]\n[participant]\nage = "number"\ntask = "text"\n'
    (path := tmp_path / "days.toml").write_text(text)
    fields = {"age": 24, "task": "none"}
    with pytest.raises(NatstimError, match="--set age=VALUE"):
        rig.prepare(path, "first")
    at = "--rig", rig.address
    natstim("run", path, "--subject", "first", "--set", "age=24", "--set", "task=none", *at)
    begun = rig.prepare(path, "second", fields=fields | {"age": 31})
    assert rig.prepare(path, "second").session == begun.session
    done = [rig.run(begun), rig.run(rig.prepare(path, "first"))]
    assert [each.session.protocol for each in done] == ["b", "b"]
    with pytest.raises(StateError, match="finished all 2 sessions"):
        rig.prepare(path, "first")
    listing = natstim("study", path, *at).stdout
    assert ("a: to do" in listing, "1 of 2 have finished" in listing) == (True, True)

    rig.set_aside(done[1].session.id, "phone rang")
    assert rig.prepare(path, "first").session.study_place == 2
    table = trial_table(rig.logger, done)
    assert set(table[["enrolment", "age", "participant_task"]].itertuples(index=False)) == {
        (2, 31, "none"),
        (1, 24, "none"),
    }
    export(rig.logger, "bids", tmp_path / "bids", done)
    assert "sub-second\tsecond\t31\tnone" in (tmp_path / "bids/participants.tsv").read_text()

    path.write_text(text + "[exclude]\nincomplete = true")
    with pytest.raises(StateError, match="changed its exclude"):
        rig.prepare(path, "third", fields=fields)
    rig.erase_subject("second")
    assert [each.subject for each in studies.participants(rig.logger, load_study(path))] == [
        "first"
    ]


def test_the_code_book_names_every_steps_code_and_each_cells(rig, tmp_path):
    path = write_protocol(tmp_path / "coded.toml", 2, "[vary]\ncontrast = [0.5, 1]")
    export(rig.logger, "csv", tmp_path / "t.csv", [rig.run(rig.prepare(path, "coded"))])
    [session] = json.loads((tmp_path / "t.dictionary.json").read_text("utf-8"))["sessions"]
    book = {entry["code"]: entry for entry in session["code_book"]}
    assert [book[code]["events"] for code in (2, 11, 20)] == [
        ["pause"],
        ["response=1"],
        ["correct"],
    ]
    assert [book[code]["factors"]["contrast"] for code in (33, 34)] == [0.5, 1]
