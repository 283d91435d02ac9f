import pytest

from natstim.errors import InputError
from natstim.experiment.protocol import load_protocol, protocol_file

LEAST = 'models = ["l2"]\npatch_sizes = [3]\n'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_is_the_same_protocol(tmp_path, encoding):
    text = protocol_file("exp1").read_text("utf-8").replace("\n", "\r\n")
    (path := tmp_path / "exp1.toml").write_bytes(text.encode(encoding))
    assert load_protocol("exp1").matches(load_protocol(path).model_dump_json())


def test_case_and_spaces_in_names_make_no_difference(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        'models = ["ICA "]\npatch_sizes = [3]\nconditions = ["High-Contrast + Binary"]\n'
        '[timing]\nviewing = "Unlimited"'
    )
    protocol = load_protocol(path)
    assert (protocol.name, protocol.models) == ("mine", ("ica",))
    assert (protocol.conditions, protocol.timing.viewing) == (
        ("high-contrast+binary",),
        "unlimited",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEAST + "trails_per_cell = 3", "'trails_per_cell'. Did you mean 'trials_per_cell'"),
        (LEAST + "[timing]\nhold = 3", "timing: Unknown key 'hold'. Did you mean 'hold_ms'"),
        (LEAST + '[timing]\nviewing = "timd"', "timing.viewing: .*'timed' or 'unlimited'"),
        (LEAST + "[timing]\nramp_ms = -1", "timing.ramp_ms: .*at least 0"),
        (LEAST + "alternatives = 9", "alternatives: .*at most 8"),
        (LEAST + 'task = "oddity"\nalternatives = 2', "oddity has 3 to 8 alternatives"),
        (LEAST + 'task = "odity"', "Did you mean 'oddity'"),
        (LEAST + "confidence = 1", "confidence: A rating has 2 to 8 steps"),
        (LEAST + 'file = "x"', "Unknown key 'file'"),
        ('models = ["l2"]\npatch_sizes = 4', r"patch_sizes: .*a list, such as \[4\]"),
        ("patch_sizes = [3]", "models: This key is required"),
        (LEAST + 'conditions = ["binary+high-contrast", "high-contrast+binary"]', "one condition"),
        (LEAST + "[vary]\nhold = [1, 2]", "Did you mean 'hold_ms'"),
        (LEAST + "[vary]\nmorph = [0.5, 2]", "morph = 2: .*at most 1"),
        (LEAST + "[vary]\nmorph = [0.5, 0.501]", "give the same trial"),
        (LEAST + "[vary]\ngap_ms = [100, 200]", "give the same trial"),
        (LEAST + "[vary]\nbinary_white = [0.2, 0.4]", "give the same trial"),
        (LEAST + 'reference = "rnd"\n[attention]\ntrials = 1', "nobody could pass"),
        (LEAST + '[timing]\nviewing = "unlimited"\nmask_ms = 50', "one screen, and no mask"),
        (LEAST + '[adaptive]\nvary = "morph"\nlevels = [1]', "2 to 100 different levels"),
        (LEAST + '[text]\noptions = ["a"]', "text.options needs 2 labels"),
        (LEAST + "trials_per_cell = true", "trials_per_cell: .*whole number"),
        (LEAST + "trials_per_cell = 100000", "may have 100,000 trials"),
        (LEAST + "format = 2", "format: .*1"),
        (LEAST + "[patch_sizes_by_model]\nlp = [4]", "patch_sizes_by_model 'lp'"),
        (LEAST + "[layout]\nplaces_deg = [[0, 1]]", "places_deg needs 2 places"),
        (LEAST + "[layout]\nsize_deg = 3\nsize_deg_per_patch_pixel = 1", "not both"),
        ('models = ["l2", "L2"]\npatch_sizes = [3]', "models: 'l2' is listed twice"),
        ('models = ["l2"]\npatch_sizes = [3, 99]', r"patch_sizes\[2\]: .*32"),
        ("models = []\npatch_sizes = [3]", "models: List 1 to 100"),
    ],
)
def test_a_mistake_is_refused_with_file_key_and_allowed_values(tmp_path, text, message):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        load_protocol(path)


def test_a_misspelt_protocol_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'exp1-mec'"):
        load_protocol("exp1mec")


def test_a_varied_gaze_window_has_a_mark_to_look_at(tmp_path):
    (path := tmp_path / "mine.toml").write_text(LEAST + "[vary]\nwindow_deg = [1, 2]")
    assert load_protocol(path).layout.fixation_deg == 0.3


@pytest.mark.parametrize("task", ["choice", "intervals", "yes-no"])
@pytest.mark.parametrize("reference", ["natural", "rnd"])
def test_the_observer_is_told_of_photographs_only_if_there_are_any(tmp_path, task, reference):
    (path := tmp_path / "mine.toml").write_text(f'{LEAST}task="{task}"\nreference="{reference}"')
    protocol = load_protocol(path)
    task = protocol.task_for(protocol.cells()[0])
    assert ("photographs" in task.instructions + task.question) == (reference == "natural")
