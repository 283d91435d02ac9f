"""`natstim export`, and `natstim report` on the rig and on what it exported."""

import pandas as pd
import pytest

from natstim.control.export import export
from natstim.control.reporting import write_report
from natstim.errors import InputError, StateError
from natstim.rpc.address import Address
from natstim.rpc.logger import LoggerClient
from tests.analysis.tables import enrolled, table, varied
from tests.control.export.stored import fill
from tests.support.processes import natstim, service


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A rig whose logger alone is up."""
    with (
        service("logger", tmp_path_factory.mktemp("logger")) as (at, _),
        LoggerClient(at) as logger,
    ):
        fill(logger)
        yield f"--rig=127.0.0.1:{Address.parse(at).port - 2}", logger


@pytest.mark.acceptance
def test_the_rig_and_its_export_give_the_same_page(rig, tmp_path):
    at, logger = rig
    done = natstim("export", "--format", "csv", "--out", "t.csv", at, cwd=tmp_path)
    assert "39 trials of 10 session" in done.stdout
    assert "Unfinished: exp3 for subject 007" in done.stderr
    assert "Set aside, and marked" in done.stderr
    export(logger, "stimuli", tmp_path / "stimuli")

    done = natstim("report", "--subject=007", "--out=rig.html", "--figures=svg", at, cwd=tmp_path)
    assert "Left out, because set aside: 007 in exp1-4afc (=pilot <i>)" in done.stderr
    natstim("report", "t.csv", "--subject=007", "--stimuli=stimuli", "--out=t.html", cwd=tmp_path)
    page = (tmp_path / "rig.html").read_text("utf-8")
    assert page == (tmp_path / "t.html").read_text("utf-8")
    assert "=pilot &lt;i&gt;" in page
    assert page.count("<img") == len(list(tmp_path.glob("rig-figures/*.svg"))) == 5


def test_a_csv_name_gives_the_cells_and_never_replaces_a_table(rig, tmp_path):
    trials = tmp_path / "t.csv"
    export(rig[1], "csv", trials)
    natstim("report", trials, trials, "--protocol=exp1-4afc", "--out", tmp_path / "cells.csv")
    [row] = pd.read_csv(tmp_path / "cells.csv").itertuples()
    # Each session's third trial was shown twice.
    assert (row.model, row.observers, row.trials, row.correct) == ("ica", 8, 24, 16)
    kept = write_report(rig[1], tmp_path / "kept.csv", keep_second_looks=True)
    assert kept.unscored()["second_look"].sum() == 0
    done = natstim("report", trials, "--out", trials, "--overwrite", expect=2)
    assert "one of the tables" in done.stderr


def test_thresholds_of_a_part_of_a_study(tmp_path):
    cells = [
        varied(
            correct, 40, {"morph": morph}, model=model, **enrolled(subject, day, incomplete=True)
        )
        for subject, days in (("a", (1, 2)), ("dropout", (1,)))
        for day in days
        for model, scores in (("ica", (20, 30, 40)), ("lp", (20, 21, 19)))
        for morph, correct in zip((0.25, 0.5, 1), scores, strict=True)
    ]
    table(*cells).to_csv(tmp_path / "t.csv", index=False)
    done = natstim(
        "report", "t.csv", "--protocol=day1", "--thresholds", "--out=f.csv", cwd=tmp_path
    )
    assert "dropout (finished 1 of 2 sessions)" in done.stderr
    ica, lp = pd.read_csv(tmp_path / "f.csv", keep_default_na=False).itertuples()
    assert (ica.subject, ica.model, ica.bounded) == ("a", "ica", 1)
    assert float(ica.ci_low) < float(ica.threshold) == pytest.approx(0.5, abs=0.02)
    assert (lp.threshold, lp.ci_high, lp.bounded) == ("", "", 0)


def test_thresholds_need_a_table_and_something_that_was_varied(rig, tmp_path):
    with pytest.raises(InputError, match=r"ends in \.csv"):
        write_report(rig[1], tmp_path / "f.html", thresholds=True)
    with pytest.raises(StateError, match="no threshold to fit"):
        write_report(rig[1], tmp_path / "f.csv", thresholds=True)
