import csv

import pytest

from tests.support.processes import natstim

SMALL = 'models = ["rnd", "ips"]\npatch_sizes = [3]\n[training]\npatch_size = 3\n'


def test_prints_and_saves_a_table_that_says_it_is_a_prediction(tmp_path):
    (tmp_path / "small.toml").write_text(SMALL)
    done = natstim("predict", tmp_path / "small.toml", "--out", tmp_path / "out.csv")
    assert "prediction by a simulated observer, not a measurement" in done.stdout
    rnd, ips = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (rnd["model"], rnd["patch_size"], rnd["condition"]) == ("rnd", "3", "unperturbed")
    assert float(rnd["percent_correct"]) > 70
    assert float(rnd["null_percent_correct"]) == pytest.approx(50, abs=3)
    assert ips["null_above_chance"] == "0"
    assert "prediction" in rnd["source"]


def test_keeps_an_earlier_file(tmp_path):
    (tmp_path / "out.csv").write_text("mine")
    done = natstim("predict", "exp1", "--out", tmp_path / "out.csv", expect=None)
    assert "--overwrite" in done.stderr
    assert (tmp_path / "out.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL.replace("rnd", "icaa"), "Did you mean 'ica'"),
        (f'corpus = "lab"\n{SMALL}', "--images"),
    ],
)
def test_names_the_fault_in_a_protocol(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    assert message in natstim("predict", tmp_path / "bad.toml", expect=2).stderr
