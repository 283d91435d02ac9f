import pandas as pd
import pytest

from natstim.analysis import Results, read_trials
from natstim.analysis.filters import Filters
from natstim.errors import InputError, NatstimError
from tests.analysis.tables import cell, table


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("phase", "practice", "line 3: phase must be training, test or attention"),
        ("correct", "maybe", "line 3: correct must be 1, 0, TRUE or FALSE"),
        ("correct", 0, "line 3: correct disagrees"),
        ("response", 2, "line 3: response must be a place"),
        ("patch_size", 3.5, "line 3: patch_size must be a whole number"),
        ("alternatives", 1, "line 3: alternatives must be a whole number from 2"),
        ("subject", "", "line 3: subject is empty"),
        ("format_version", 3, "format version 3.*Upgrade"),
    ],
)
def test_a_wrong_cell_is_named(tmp_path, column, value, message):
    trials = table(cell(3, 3, format_version=1)).astype(object)
    trials.loc[1, column] = value
    trials.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=message):
        read_trials(tmp_path / "t.csv")


def test_ids_that_a_spreadsheet_changed_come_back_but_a_renaming_stands(tmp_path):
    saved = {"007": "7", "7": "7", "1e3": "1,00E+03", "3-4": "03. Apr", "012": "anna", "p1": "p01"}
    cells = [cell(1, 1, subject=now, subject_key=f"id:{was}") for was, now in saved.items()]
    table(*cells).to_csv(tmp_path / "t.csv", index=False)
    subjects = read_trials(tmp_path / "t.csv")["subject"]
    assert list(subjects) == ["007", "7", "1e3", "3-4", "anna", "p01"]


def test_letter_case_of_known_names_makes_no_difference(tmp_path):
    loud = cell(1, 2, model="ICA", phase="Test", condition="Unperturbed")
    table(loud, cell(1, 2)).to_csv(tmp_path / "t.csv", index=False)
    cells = Results(read_trials(tmp_path / "t.csv")).cells()
    assert cells[["model", "condition", "trials"]].to_numpy().tolist() == [
        ["ica", "unperturbed", 4]
    ]


def test_filters():
    names = [("007", "exp1", "sa1"), ("7", "exp1", "sa2"), ("7", "exp3", "sb1")]
    sessions = pd.DataFrame(names, columns=["subject", "protocol", "session"])
    assert list(Filters(["7"], ["exp1"]).apply(sessions).index) == [1]
    assert list(Filters(sessions=["sb", "sa1"]).apply(sessions).index) == [0, 2]
    for filters, message in [
        (Filters(["7", "07"]), "Unknown subject '07'"),
        (Filters(sessions=["sa"]), "2 sessions have an id"),
        (Filters(["007"], ["exp3"]), "No session passes"),
    ]:
        with pytest.raises(NatstimError, match=message):
            filters.apply(sessions)
